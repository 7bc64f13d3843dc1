//! Hermes's own toolsets, and the tools in each. Plugins and MCP servers add others, which only a run would find.

use std::collections::BTreeSet;

use super::Release;

/// The name in a list of toolsets that keeps MCP servers out.
pub const NO_MCP: &str = "no_mcp";

/// Where a toolset stands in the list that `hermes tools` offers for a platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    On,
    /// It must be asked for by name.
    Off,
    /// It is listed, but never for cron.
    Elsewhere,
    Unlisted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Age {
    Always,
    Earlier,
    Later,
}

#[derive(Debug)]
pub struct Toolset {
    pub name: &'static str,
    pub listing: Listing,
    age: Age,
    /// Under the names of every release. A `*` at the end stands for the rest of a name.
    tools: &'static [&'static str],
}

const fn toolset(
    name: &'static str,
    listing: Listing,
    age: Age,
    tools: &'static [&'static str],
) -> Toolset {
    Toolset {
        name,
        listing,
        age,
        tools,
    }
}

/// Those that can do most come first.
#[rustfmt::skip]
const TOOLSETS: &[Toolset] = {
    use Age::*;
    use Listing::*;
    &[
        toolset("terminal", On, Always, &["terminal", "process", "process_manage"]),
        toolset("code_execution", On, Always, &["execute_code"]),
        toolset("file", On, Always, &["read_file", "write_file", "patch", "search_files"]),
        toolset("delegation", On, Always, &["delegate_task"]),
        toolset("cronjob", On, Always, &["cronjob", "cronjob_manage"]),
        toolset("computer_use", On, Always, &["computer_use"]),
        toolset("browser", On, Always, &["browser_*"]),
        toolset("web", On, Always, &["web_search", "web_extract"]),
        toolset("search", Unlisted, Always, &["web_search"]),
        toolset("memory", On, Always, &["memory"]),
        toolset("skills", On, Always, &["skills_list", "skill_view", "skill_manage"]),
        toolset("session_search", On, Always, &["session_search"]),
        toolset("todo", On, Always, &["todo", "todo_list"]),
        toolset("vision", On, Always, &["vision_analyze"]),
        toolset("image_gen", On, Always, &["image_generate"]),
        toolset("tts", On, Always, &["text_to_speech"]),
        toolset("clarify", On, Always, &["clarify"]),
        toolset("connections", On, Later, &["manage_connections"]),
        toolset("mqtt", On, Later, &["mqtt_*"]),
        toolset("yuanbao", On, Always, &["yb_*"]),
        toolset("x_search", Off, Always, &["x_search"]),
        toolset("video", Off, Always, &["video_analyze"]),
        toolset("video_gen", Off, Always, &["video_generate", "xai_video_*"]),
        toolset("kanban", Off, Later, &["kanban_*"]),
        toolset("kanban", Unlisted, Earlier, &["kanban_*"]),
        toolset("a2a", Off, Later, &["a2a_*"]),
        toolset("homeassistant", Off, Earlier, &["ha_*"]),
        toolset("spotify", Off, Earlier, &["spotify_*"]),
        toolset("context_engine", On, Always, &[]),
        toolset("stt", On, Later, &[]),
        toolset("discord", Elsewhere, Always, &["discord"]),
        toolset("discord_admin", Elsewhere, Always, &["discord_admin"]),
        toolset("feishu_doc", Unlisted, Always, &["feishu_doc_*"]),
        toolset("feishu_drive", Unlisted, Always, &["feishu_drive_*"]),
    ]
};

/// What a platform's bundle holds.
#[rustfmt::skip]
const CORE: [&str; 19] = [
    "terminal", "code_execution", "file", "delegation", "cronjob", "computer_use", "browser", "web", "memory", "skills",
    "session_search", "todo", "vision", "image_gen", "tts", "clarify", "connections", "kanban", "homeassistant",
];

/// Each has a bundle named `hermes-PLATFORM`.
#[rustfmt::skip]
const PLATFORMS: [&str; 21] = [
    "api-server", "bluebubbles", "cli", "cron", "dingtalk", "discord", "email", "feishu", "homeassistant", "matrix",
    "mattermost", "qqbot", "signal", "slack", "telegram", "webhook", "wecom", "wecom-callback", "weixin", "whatsapp",
    "yuanbao",
];

/// Hermes knows these, but they are for its desktop, or are parts of another toolset.
#[rustfmt::skip]
const OTHER_NAMES: [&str; 7] = [
    "project", "bot_room", "desktop_ui", "onboarding", "catalog", "browser-cdp", "browser-use",
];

/// Tools by their names or patterns in the table above.
pub type Tools = BTreeSet<&'static str>;

impl Toolset {
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|own| match own.strip_suffix('*') {
            Some(start) => tool.starts_with(start),
            None => *own == tool,
        })
    }

    pub fn is_within(&self, tools: &Tools) -> bool {
        !self.tools.is_empty() && self.tools.iter().all(|tool| tools.contains(tool))
    }
}

/// The toolsets of one release.
#[derive(Clone, Copy, Debug, Default)]
pub struct Catalogue {
    pub is_later: bool,
}

impl Catalogue {
    pub fn of(release: &Release) -> Self {
        Self {
            is_later: release.later_toolsets,
        }
    }

    pub fn toolsets(self) -> impl Iterator<Item = &'static Toolset> {
        let other = if self.is_later {
            Age::Earlier
        } else {
            Age::Later
        };
        TOOLSETS.iter().filter(move |it| it.age != other)
    }

    pub fn get(self, name: &str) -> Option<&'static Toolset> {
        self.toolsets().find(|it| it.name == name)
    }

    /// A home does not show its release for certain, so any release's name counts.
    pub fn knows(name: &str) -> bool {
        TOOLSETS.iter().any(|it| it.name == name)
            || OTHER_NAMES.contains(&name)
            || Self::default().parts_of(name).is_some()
    }

    pub fn is_platform_bundle(name: &str) -> bool {
        let platform = name.strip_prefix("hermes-");
        platform.is_some_and(|platform| PLATFORMS.contains(&platform))
    }

    /// The toolsets that a name stands for, if it stands for others.
    fn parts_of(self, name: &str) -> Option<Vec<&'static str>> {
        let core_with = |more: &[&'static str]| [&CORE[..], more].concat();
        let core_without = |less: &[&str]| {
            let is_kept = |part: &&str| {
                !less.contains(part) && !["kanban", "computer_use", "tts"].contains(part)
            };
            CORE.into_iter().filter(is_kept).collect()
        };
        Some(match name {
            "all" | "*" => self.toolsets().map(|it| it.name).collect(),
            "debugging" => vec!["terminal", "web", "file"],
            "safe" => vec!["web", "vision", "image_gen"],
            "coding" => core_without(&["cronjob", "image_gen", "homeassistant"]),
            "hermes-acp" => core_without(&["cronjob", "image_gen", "homeassistant", "clarify"]),
            "hermes-api-server" => core_without(&["clarify"]),
            "hermes-webhook" => vec!["web", "vision", "clarify"],
            "hermes-discord" => core_with(&["discord", "discord_admin"]),
            "hermes-feishu" => core_with(&["feishu_doc", "feishu_drive"]),
            "hermes-yuanbao" => core_with(&["yuanbao"]),
            "hermes-gateway" => core_with(&[
                "discord",
                "discord_admin",
                "feishu_doc",
                "feishu_drive",
                "yuanbao",
            ]),
            "hermes-sms" => core_with(&[]),
            // The names of Hermes's first releases.
            "web_tools" => vec!["web"],
            "terminal_tools" => vec!["terminal"],
            "vision_tools" => vec!["vision"],
            "image_tools" => vec!["image_gen"],
            "skills_tools" => vec!["skills"],
            "browser_tools" => vec!["browser"],
            "cronjob_tools" => vec!["cronjob"],
            "file_tools" => vec!["file"],
            "tts_tools" => vec!["tts"],
            bundle if Self::is_platform_bundle(bundle) => core_with(&[]),
            _ => return None,
        })
    }

    pub fn tools_of<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Tools {
        let mut tools = Tools::new();
        for name in names {
            let parts: Vec<&str> = self.parts_of(name).unwrap_or_else(|| vec![name]);
            for toolset in parts.into_iter().filter_map(|part| self.get(part)) {
                tools.extend(toolset.tools);
            }
        }
        tools
    }

    /// What switching a name off takes away. A bundle leaves the tools that all bundles share.
    pub fn withheld_by(self, name: &str) -> Tools {
        let tools = self.tools_of([name]);
        if name.starts_with("hermes-") || name == "coding" {
            return &tools - &self.tools_of(CORE);
        }
        tools
    }
}

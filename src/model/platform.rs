//! The chat platforms that come with Hermes. A plugin can add others.

pub struct Platform {
    pub name: &'static str,
    /// The variable that holds its home channel.
    pub home_variable: Option<&'static str>,
    /// Each list is enough to connect it, when all of its variables are set. With no list, only Hermes can tell.
    pub credentials: &'static [&'static [&'static str]],
}

/// The "platform" of a profile's own conversation with its operator, which needs no channel.
pub const BOT_CHAT: &str = "bot-chat";

const fn platform(
    name: &'static str,
    home_variable: &'static str,
    credentials: &'static [&'static [&'static str]],
) -> Platform {
    Platform {
        name,
        home_variable: Some(home_variable),
        credentials,
    }
}

const fn homeless(name: &'static str, credentials: &'static [&'static [&'static str]]) -> Platform {
    Platform {
        name,
        home_variable: None,
        credentials,
    }
}

/// In the order in which Hermes looks for a home channel.
#[rustfmt::skip]
pub const PLATFORMS: [Platform; 29] = [
    platform("matrix", "MATRIX_HOME_ROOM", &[&["MATRIX_ACCESS_TOKEN"], &["MATRIX_PASSWORD", "MATRIX_HOMESERVER"]]),
    platform("telegram", "TELEGRAM_HOME_CHANNEL", &[&["TELEGRAM_BOT_TOKEN"]]),
    platform("discord", "DISCORD_HOME_CHANNEL", &[&["DISCORD_BOT_TOKEN"]]),
    platform("slack", "SLACK_HOME_CHANNEL", &[&["SLACK_BOT_TOKEN"]]),
    platform("signal", "SIGNAL_HOME_CHANNEL", &[&["SIGNAL_HTTP_URL", "SIGNAL_ACCOUNT"]]),
    platform("mattermost", "MATTERMOST_HOME_CHANNEL", &[&["MATTERMOST_TOKEN"]]),
    platform("sms", "SMS_HOME_CHANNEL", &[&["TWILIO_ACCOUNT_SID"]]),
    platform("email", "EMAIL_HOME_ADDRESS", &[&["EMAIL_ADDRESS", "EMAIL_PASSWORD", "EMAIL_IMAP_HOST", "EMAIL_SMTP_HOST"]]),
    platform("dingtalk", "DINGTALK_HOME_CHANNEL", &[&["DINGTALK_CLIENT_ID", "DINGTALK_CLIENT_SECRET"]]),
    platform("feishu", "FEISHU_HOME_CHANNEL", &[&["FEISHU_APP_ID", "FEISHU_APP_SECRET"]]),
    platform("wecom", "WECOM_HOME_CHANNEL", &[&["WECOM_BOT_ID", "WECOM_SECRET"]]),
    platform("weixin", "WEIXIN_HOME_CHANNEL", &[&["WEIXIN_TOKEN", "WEIXIN_ACCOUNT_ID"]]),
    platform("bluebubbles", "BLUEBUBBLES_HOME_CHANNEL", &[&["BLUEBUBBLES_SERVER_URL", "BLUEBUBBLES_PASSWORD"]]),
    platform("qqbot", "QQBOT_HOME_CHANNEL", &[&["QQ_APP_ID", "QQ_CLIENT_SECRET"]]),
    platform("whatsapp", "WHATSAPP_HOME_CHANNEL", &[&["WHATSAPP_ENABLED"]]),
    platform("whatsapp_cloud", "WHATSAPP_CLOUD_HOME_CHANNEL", &[]),
    platform("a2a", "A2A_HOME_CHANNEL", &[]),
    platform("buzz", "BUZZ_HOME_CHANNEL", &[]),
    platform("google_chat", "GOOGLE_CHAT_HOME_CHANNEL", &[]),
    platform("irc", "IRC_HOME_CHANNEL", &[]),
    platform("line", "LINE_HOME_CHANNEL", &[]),
    platform("ntfy", "NTFY_HOME_CHANNEL", &[]),
    platform("photon", "PHOTON_HOME_CHANNEL", &[]),
    platform("simplex", "SIMPLEX_HOME_CHANNEL", &[]),
    platform("teams", "TEAMS_HOME_CHANNEL", &[]),
    homeless("homeassistant", &[&["HASS_TOKEN"]]),
    homeless("webhook", &[&["WEBHOOK_ENABLED"]]),
    homeless("wecom_callback", &[&["WECOM_CALLBACK_CORP_ID", "WECOM_CALLBACK_CORP_SECRET"]]),
    homeless("yuanbao", &[]),
];

impl Platform {
    pub fn named(name: &str) -> Option<&'static Self> {
        PLATFORMS.iter().find(|platform| platform.name == name)
    }

    /// WhatsApp's cloud has a home channel, yet the scheduler does not know it by name.
    pub fn is_known_to_cron(&self) -> bool {
        self.name != "whatsapp_cloud"
    }

    /// Whether a name that is no platform's is one slip of the keyboard from one.
    pub fn is_misspelt(name: &str) -> bool {
        const SHORTEST: usize = 5;
        let is_near =
            |it: &Self| it.name.len() >= SHORTEST && strsim::osa_distance(name, it.name) == 1;
        Self::named(name).is_none() && PLATFORMS.iter().any(is_near)
    }
}

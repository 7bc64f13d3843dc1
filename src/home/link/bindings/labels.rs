//! What a filter is matched against, worked out once so that a keystroke looks nothing up.

use crate::home::Reader;
use crate::model::binding::Binding;
use crate::text::query::Query;

/// Names and ids in one text, because ten thousand small ones take twice the room.
#[derive(Default)]
pub struct Labels {
    text: String,
    /// Where each label's name ends, and where its ids do. The ids are in lower case, one a line.
    ends: Vec<(usize, usize)>,
}

fn job_name<'a>(reader: &'a Reader, profile: &str, job: &str) -> Option<&'a str> {
    Some(&reader.store(profile)?.jobs().get(job)?.name)
}

impl Labels {
    pub fn add_binding(&mut self, reader: &Reader, it: &Binding) {
        let name = it
            .name
            .as_deref()
            .or_else(|| job_name(reader, &it.profile, it.job_id.as_deref()?));
        let surface = it.surface().map(|surface| surface.to_string());
        let ids = [&it.session_key, &surface, &it.user_id, &it.slot];
        let ids = ids.into_iter().flatten().map(String::as_str);
        self.add(name, ids.chain([&*it.profile]));
    }

    /// For a job, or a chat that has no binding now. Returns the label's place.
    pub fn add_key(&mut self, reader: &Reader, profile: &str, key: &str) -> u32 {
        self.add(job_name(reader, profile, key), [key, profile]);
        self.ends.len() as u32 - 1
    }

    fn add<'a>(&mut self, name: Option<&str>, ids: impl IntoIterator<Item = &'a str>) {
        self.text += name.unwrap_or_default();
        let name_end = self.text.len();
        for id in ids {
            self.text += &id.to_lowercase();
            self.text.push('\n');
        }
        self.ends.push((name_end, self.text.len()));
    }

    /// Whether each label matches, in the order in which they were added.
    pub fn matches(&self, query: &Query) -> Vec<bool> {
        let mut start = 0;
        let matches = |&(name_end, end): &(usize, usize)| {
            let name = &self.text[std::mem::replace(&mut start, end)..name_end];
            query.matches_lowered(name, &self.text[name_end..end])
        };
        self.ends.iter().map(matches).collect()
    }
}

//! A host, and where Hermes is on it.

#[derive(Clone, Debug)]
pub struct Target {
    /// The host's name for ssh.
    pub name: String,
    pub home: Option<String>,
    pub container: Option<String>,
}

impl Target {
    /// The arguments for its Steward: where Hermes is, then `others`.
    pub fn arguments(&self, others: &[String]) -> Vec<String> {
        [("home", &self.home), ("container", &self.container)]
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)))
            .chain(others.iter().cloned())
            .collect()
    }
}

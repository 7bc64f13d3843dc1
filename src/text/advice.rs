//! Where to go for what no screen or command is named after. The help gives it, and the palette points there.

pub fn advice_on(word: &str) -> Option<&'static str> {
    match word {
        "alert" | "alerts" | "notify" | "record" => {
            Some(include_str!("../../assets/help/alerts.txt"))
        }
        "setup" | "setups" | "git" | "init" => Some(include_str!("../../assets/help/setups.txt")),
        _ => None,
    }
}

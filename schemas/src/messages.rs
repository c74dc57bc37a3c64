//! The phrases that messages share.

const MOST_LISTED: usize = 12;
const LEAST_SIMILARITY: f64 = 0.5;

/// Says that there is no `kind` called `name`, with the nearest known name or else the choices.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let lowercase = name.to_lowercase();
    let similarity = |other: &str| {
        let other = other.to_lowercase();
        let is_abbreviation = lowercase.len() > 2 && other.starts_with(&lowercase);
        let by_edits = strsim::normalized_damerau_levenshtein(&lowercase, &other);
        if is_abbreviation { by_edits.max(LEAST_SIMILARITY) } else { by_edits }
    };
    let nearest = known.iter().rev().map(|other| (similarity(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        Some((similarity, other)) if similarity >= LEAST_SIMILARITY => {
            format!("there is no {kind} `{name}`; did you mean `{other}`?")
        }
        Some(_) => format!("there is no {kind} `{name}`; the choices are {}", quoted_list(&known)),
        None => format!("there is no {kind} `{name}`"),
    }
}

/// Lists names for a message, cutting a long list short.
pub fn quoted_list(names: &[impl AsRef<str>]) -> String {
    let listed: Vec<String> = names.iter().take(MOST_LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
    match names.len() - listed.len() {
        0 => listed.join(", "),
        rest => format!("{} and {rest} more", listed.join(", ")),
    }
}

pub fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_gets_the_nearest_name_and_a_stranger_gets_the_choices() {
        let known = ["Pressure", "Temperature (C)"];
        assert!(unknown("column", "presure", known).ends_with("did you mean `Pressure`?"));
        assert!(unknown("column", "temp", known).ends_with("did you mean `Temperature (C)`?"));
        assert!(unknown("column", "xyz", known).ends_with("the choices are `Pressure`, `Temperature (C)`"));
    }
}

//! Suggestions for a name that was not found.

/// The one of `known` that `name` is most likely a misspelling, or the last part, of.
pub fn most_similar<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and no one misspells a name that long.
    const LONGEST: usize = 200;
    let score = |candidate: &str| match candidate.strip_suffix(name) {
        Some(prefix) if prefix.ends_with(['.', ':']) => 1.0,
        _ if name.len().max(candidate.len()) > LONGEST => 0.0,
        _ => strsim::normalized_damerau_levenshtein(name, candidate),
    };
    let scored = known.into_iter().take(10_000).map(|candidate| (score(candidate), candidate));
    scored
        .filter(|(score, _)| *score >= 0.5)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, candidate)| candidate)
}

/// The end of a message about a name that was not found.
pub fn did_you_mean(similar: Option<&str>) -> String {
    similar.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

//! Lists of names as one string with spaces between them, which is a fraction of the size of an array of strings.

/// Each word of `list`.
pub fn each(list: &str) -> impl Iterator<Item = &str> {
    list.split_ascii_whitespace()
}

/// The first word of `list`.
pub fn first(list: &str) -> &str {
    each(list).next().unwrap_or_default()
}

/// The first word of `list` that passes `test`.
pub fn find<'a>(list: &'a str, test: &dyn Fn(&str) -> bool) -> Option<&'a str> {
    each(list).find(|word| test(word))
}

/// Whether any word of `list` passes `test`.
pub fn any(list: &str, test: &dyn Fn(&str) -> bool) -> bool {
    find(list, test).is_some()
}

/// Whether `word` is in `list`.
pub fn has(list: &str, word: &str) -> bool {
    each(list).any(|known| known == word)
}

/// Whether any word of `list` occurs inside `text`.
pub fn any_inside(list: &str, text: &str) -> bool {
    each(list).any(|word| text.contains(word))
}

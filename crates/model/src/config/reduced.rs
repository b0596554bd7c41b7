//! The reduced config: the keys that were read, as JSON with no spaces.
//!
//! The catalogue and the families' defaults are held in this form. Reading it back takes a few lines, where the reader
//! of users' files brings Unicode and float tables that the page would have to fetch before its first result.

use std::fmt::Write;

use super::{Json, Member};

/// The text of the keys of `json` that have been read.
pub fn write(json: &Json) -> String {
    let mut text = String::new();
    write_value(json, &mut text);
    text
}

fn write_value(json: &Json, out: &mut String) {
    match json {
        Json::Null => out.push_str("null"),
        Json::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Json::Number(number) => write_number(*number, out),
        Json::String(text) => write_string(text, out),
        Json::List(items) => {
            out.push('[');
            for item in items {
                write_value(item, out);
                out.push(',');
            }
            close(']', out);
        }
        Json::Object(members) => {
            out.push('{');
            for member in members.iter().filter(|member| member.used.get()) {
                write_string(&member.key, out);
                out.push(':');
                write_value(&member.value, out);
                out.push(',');
            }
            close('}', out);
        }
    }
}

fn close(bracket: char, out: &mut String) {
    if out.ends_with(',') {
        out.pop();
    }
    out.push(bracket);
}

/// Rounds to the decimals that a reduced config keeps, so that it gives the same model as the original.
pub fn rounded(number: f64) -> f64 {
    (number * 1e9).round() / 1e9
}

/// Writes nine decimals at most. Integer arithmetic keeps the float printer out of the page.
fn write_number(number: f64, out: &mut String) {
    let size = if number.fract() == 0.0 { number.abs() } else { rounded(number.abs()) };
    let sign = if number < 0.0 { "-" } else { "" };
    let _ = write!(out, "{sign}{}.{:09}", size as u64, (size.fract() * 1e9).round() as u64);
    out.truncate(out.trim_end_matches('0').trim_end_matches('.').len());
}

fn write_string(text: &str, out: &mut String) {
    out.push('"');
    for letter in text.chars() {
        let _ = match letter {
            '"' | '\\' | ..' ' => write!(out, "\\u{:04x}", u32::from(letter)),
            _ => out.write_char(letter),
        };
    }
    out.push('"');
}

/// Reads what [`write()`] gave. It checks nothing, so it is not for text from outside.
pub fn read(text: &str) -> Json {
    Reader { text, at: 0 }.value()
}

/// Reads the inside of an object, whose words need no quotes: `head_dim:256,dtype:f32`.
pub fn read_members(text: &str) -> Vec<Member> {
    Reader { text, at: 0 }.members()
}

/// A number such as `-8`, `0.25` or `25e-2`. It is exact up to 15 digits.
pub fn decimal(text: &str) -> Option<f64> {
    let (mut digits, mut exponent, mut in_fraction) = (None, 0, false);
    for (at, letter) in text.bytes().enumerate() {
        match letter {
            b'0'..=b'9' => {
                digits = Some(digits.unwrap_or(0.0) * 10.0 + f64::from(letter - b'0'));
                exponent -= i32::from(in_fraction);
            }
            b'-' | b'+' if at == 0 => {}
            b'.' if !in_fraction => in_fraction = true,
            b'e' | b'E' if at > 0 => {
                exponent += i32::from(text.get(at + 1..)?.parse::<i16>().ok()?);
                break;
            }
            _ => return None,
        }
    }
    let size = digits? * 10_f64.powi(exponent.max(0)) / 10_f64.powi(-exponent.min(0));
    Some(if text.starts_with('-') { -size } else { size })
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    /// Steps over `letter`, if that is next.
    fn skip(&mut self, letter: u8) -> bool {
        let is_next = self.text.as_bytes().get(self.at) == Some(&letter);
        self.at += usize::from(is_next);
        is_next
    }

    /// The text before the next letter that `ends` it.
    fn until(&mut self, ends: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.text.get(self.at..).unwrap_or_default();
        let length = rest.bytes().position(ends).unwrap_or(rest.len());
        self.at += length;
        rest.get(..length).unwrap_or_default()
    }

    fn value(&mut self) -> Json {
        if self.skip(b'{') {
            return Json::Object(self.members());
        }
        if self.skip(b'[') {
            return Json::List(self.items());
        }
        if self.skip(b'"') {
            return Json::String(self.string());
        }
        match self.until(|letter| matches!(letter, b',' | b':' | b']' | b'}')) {
            "" | "null" => Json::Null,
            "true" => Json::Bool(true),
            "false" => Json::Bool(false),
            word => decimal(word).map_or_else(|| Json::String(word.into()), Json::Number),
        }
    }

    fn members(&mut self) -> Vec<Member> {
        let mut members = Vec::new();
        while let Json::String(key) = self.value() {
            self.skip(b':');
            members.push(Member::new(key, self.value()));
            self.skip(b',');
        }
        self.skip(b'}');
        members
    }

    fn items(&mut self) -> Vec<Json> {
        let mut items = Vec::new();
        while !self.skip(b']') && (items.is_empty() || self.skip(b',')) {
            items.push(self.value());
        }
        items
    }

    fn string(&mut self) -> String {
        let mut text = String::new();
        loop {
            text.push_str(self.until(|letter| matches!(letter, b'"' | b'\\')));
            if !self.skip(b'\\') {
                self.skip(b'"');
                return text;
            }
            let code = self.text.get(self.at + 1..self.at + 5).and_then(|hex| u8::from_str_radix(hex, 16).ok());
            text.push(code.map_or('?', char::from));
            self.at += 5;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_readers_agree_on_what_is_written() {
        let text = r#"{"a":[],"b":{},"":[[1,-0.000000125],null,{"c":true}],"é\u0022":"\u005c,\u000a}","d":4294967296}"#;
        assert_eq!(Ok(read(text)), Json::parse(text.as_bytes()));
    }

    #[test]
    fn decimals_are_read_as_the_standard_library_reads_them() {
        for text in
            ["8", "-1", "+.25", "2.", "0.333333333", "25e-2", "1.5E+3", "", ".", "-", "e1", "1e", "1.2.3", "f32"]
        {
            assert_eq!(decimal(text), text.parse().ok(), "{text}");
        }
    }
}

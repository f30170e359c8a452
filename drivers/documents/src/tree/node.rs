//! One value of a tree, and its conversions. Each error names the value's key and line.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use longshore_engine::Name;

use super::token::Style;
use crate::report::{Parsed, Problem, quoted};
use crate::scalar::{InvalidValue, parse_count, parse_duration, parse_name, suggestion};

#[derive(Clone, Debug)]
pub struct Node {
    /// Its key in its map. The items of a list have the list's key.
    pub key: Name,
    /// The line of its key, or else of its start.
    pub line: u32,
    pub(super) value: Value,
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Scalar(Name, Style),
    List(Vec<Node>),
    Map(Vec<Node>),
}

impl Value {
    pub fn height(&self) -> usize {
        match self {
            Self::Scalar(..) => 0,
            Self::List(nodes) | Self::Map(nodes) => {
                1 + nodes.iter().map(|node| node.value.height()).max().unwrap_or(0)
            }
        }
    }
}

static ABSENT: LazyLock<Node> =
    LazyLock::new(|| Node { key: Name::default(), line: 0, value: Value::Map(Vec::new()) });

/// Structure. A null counts as absent, and as an empty map or list.
impl Node {
    /// Text that is not written out in the file, such as what was unpacked from this line.
    pub fn of_text(key: &str, line: u32, text: &str) -> Self {
        Self { key: key.into(), line, value: Value::Scalar(text.into(), Style::Quoted) }
    }

    pub fn problem(&self, cause: impl fmt::Display) -> Problem {
        Problem::new(self.line, cause)
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar(text, Style::Plain)
            if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.value, Value::Scalar(..))
    }

    pub fn entries(&self) -> Parsed<&[Node]> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.must_be("a map of keys and values")),
        }
    }

    pub fn items(&self) -> Parsed<&[Node]> {
        match &self.value {
            Value::List(items) => Ok(items),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.must_be("a list")),
        }
    }

    /// It, and every value inside it.
    pub fn walk(&self) -> impl Iterator<Item = &Node> {
        let mut unvisited = vec![self];
        std::iter::from_fn(move || {
            let node = unvisited.pop()?;
            if let Value::List(inner) | Value::Map(inner) = &node.value {
                unvisited.extend(inner.iter().rev());
            }
            Some(node)
        })
    }

    /// Whether the key is there, even with a null.
    pub fn has(&self, key: &str) -> bool {
        matches!(&self.value, Value::Map(entries) if entries.iter().any(|entry| entry.key == key))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|entry| entry.key == key).filter(|entry| !entry.is_null())
    }

    pub fn need(&self, key: &str) -> Parsed<&Node> {
        self.entries()?;
        self.get(key).ok_or_else(|| match self.key.as_str() {
            "" => self.problem(format!("`{key}` is missing")),
            own => self.problem(format!("{} needs `{key}`", quoted(own))),
        })
    }

    pub fn optional<'a, T>(
        &'a self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The map under a key, or an empty one.
    pub fn map(&self, key: &str) -> Parsed<&Node> {
        self.get(key).map_or(Ok(&ABSENT), |map| map.entries().map(|_| map))
    }

    /// The list under a key, or an empty one.
    pub fn list(&self, key: &str) -> Parsed<&[Node]> {
        self.get(key).map_or(Ok(&[]), Self::items)
    }

    /// The list of maps under a key, or an empty one.
    pub fn maps(&self, key: &str) -> Parsed<&[Node]> {
        let items = self.list(key)?;
        match items.iter().find(|item| !item.is_map()) {
            Some(item) => Err(item.problem(format!("each item of `{key}` must be a map"))),
            None => Ok(items),
        }
    }

    /// This map with its keys in the letter case of the known ones, as Go matches JSON keys.
    pub fn respelled(&self, known: &[&str]) -> Self {
        let mut map = self.clone();
        if let Value::Map(entries) = &mut map.value {
            for entry in entries {
                let proper = known.iter().find(|key| key.eq_ignore_ascii_case(&entry.key));
                entry.key = proper.map_or(entry.key.clone(), |&key| key.into());
            }
        }
        map
    }

    /// A problem for each key that is not known, or one if this is no map.
    pub fn unknown_keys(&self, known: &[&str]) -> Vec<Problem> {
        let unknown = |entry: &Node| {
            let place = if self.key.is_empty() {
                String::new()
            } else {
                format!(" in {}", quoted(&self.key))
            };
            let cause = format!("unknown key {}{place}", quoted(&entry.key));
            entry.problem(cause).fix(suggestion(&entry.key, known))
        };
        match self.entries() {
            Ok(entries) => {
                entries.iter().filter(|entry| !known.contains(&&*entry.key)).map(unknown).collect()
            }
            Err(problem) => vec![problem],
        }
    }

    /// Refuses all but a map of known keys.
    pub fn only(&self, known: &[&str]) -> Parsed<()> {
        self.unknown_keys(known).into_iter().next().map_or(Ok(()), Err)
    }

    fn must_be(&self, what: &str) -> Problem {
        let found = match &self.value {
            Value::Scalar(text, _) => quoted(text),
            Value::List(_) => "a list".into(),
            Value::Map(_) => "a map".into(),
        };
        let subject = if self.key.is_empty() { "this".into() } else { quoted(&self.key) };
        self.problem(format!("{subject} must be {what}, not {found}"))
    }
}

/// Scalars.
impl Node {
    /// As it is written: `1.10`, `no` and `007` stay what they are. A null is empty.
    pub fn text(&self) -> Parsed<&str> {
        match &self.value {
            _ if self.is_null() => Ok(""),
            Value::Scalar(text, _) => Ok(text),
            _ => Err(self.must_be("a single value")),
        }
    }

    /// The text under a key, or the empty text.
    pub fn text_at(&self, key: &str) -> Parsed<&str> {
        self.get(key).map_or(Ok(""), Self::text)
    }

    /// The line on which its text starts, if the lines of the text are those of the file.
    pub(super) fn first_text_line(&self) -> Option<u32> {
        if let Value::Scalar(_, Style::Literal(line)) = self.value { Some(line) } else { None }
    }

    pub fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T, InvalidValue>) -> Parsed<T> {
        parse(self.text()?).map_err(|invalid| invalid.at(self.line, &quoted(&self.key)))
    }

    pub fn name(&self) -> Parsed<Name> {
        self.parse(parse_name)
    }

    /// The name under a key. An empty one counts as absent.
    pub fn name_at(&self, key: &str) -> Parsed<Option<Name>> {
        if self.text_at(key)?.is_empty() { Ok(None) } else { self.optional(key, Self::name) }
    }

    pub fn names(&self) -> Parsed<Vec<Name>> {
        self.items()?.iter().map(Self::name).collect()
    }

    /// Refuses a number in quotes, as Go's decoders do.
    pub fn unquoted(&self) -> Parsed<&Self> {
        match self.value {
            Value::Scalar(_, Style::Quoted) => {
                Err(self.must_be("a number without quotes").fix("remove the quotes"))
            }
            _ => Ok(self),
        }
    }

    pub fn count(&self, most: u32) -> Parsed<u32> {
        self.parse(|text| parse_count(text, most.into())).map(|count| count as u32)
    }

    pub fn big_count(&self) -> Parsed<u64> {
        self.parse(|text| parse_count(text, u64::MAX))
    }

    pub fn signed(&self) -> Parsed<i32> {
        // Programs that hold every number as a float write `2.0`.
        let text = self.text()?;
        let number = text.strip_suffix(".0").unwrap_or(text).parse();
        number.map_err(|_| self.must_be("a whole number that fits 32 bits"))
    }

    /// A finite number that is not negative.
    pub fn weight(&self) -> Parsed<f64> {
        let number = self.text()?.parse().ok().filter(|&n: &f64| n.is_finite() && n >= 0.0);
        number.ok_or_else(|| self.must_be("a number that is not negative"))
    }

    pub fn duration(&self) -> Parsed<Duration> {
        self.parse(parse_duration)
    }

    /// With YAML 1.1's spellings, which Go's decoders accept.
    pub fn boolean(&self) -> Parsed<bool> {
        match self.text()?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "y" => Ok(true),
            "false" | "no" | "off" | "n" => Ok(false),
            _ => Err(self.must_be("true or false")),
        }
    }

    /// The boolean under a key, or the default.
    pub fn flag(&self, key: &str, default: bool) -> Parsed<bool> {
        self.get(key).map_or(Ok(default), Self::boolean)
    }

    /// The meaning of one of a few words, in any letter case.
    pub fn choice<T: Clone>(&self, choices: &[(&str, T)]) -> Parsed<T> {
        let text = self.text()?;
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        chosen.map(|(_, meaning)| meaning.clone()).ok_or_else(|| {
            let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
            let cause = format!("{} cannot be {}", quoted(&self.key), quoted(text));
            self.problem(cause).fix(suggestion(text, &words))
        })
    }
}

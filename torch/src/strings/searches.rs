//! Looking for one string in a range of another. Each op takes `(text, part, start, end)`.

use inlayer_ir::eval::Evaluation;
use memchr::memmem;

use super::{PURE, RAISES, Table};

pub(super) fn ops() -> Table {
    const MISSING: &str = "ValueError: substring not found";
    macro_rules! search {
        (|$found:ident| $answer:expr) => {
            Evaluation::function(|text: &str, part: &str, start: i64, end: i64| {
                let $found = Search::new(text, part, start, end);
                $answer
            })
        };
    }
    vec![
        (
            "find(str self, str substr, int start, int end) -> int",
            PURE,
            search!(|search| search.first().unwrap_or(-1)),
        ),
        (
            "rfind(str self, str substr, int start, int end) -> int",
            PURE,
            search!(|search| search.last().unwrap_or(-1)),
        ),
        (
            "index.str(str self, str substr, int start, int end) -> int",
            RAISES,
            search!(|search| search.first().ok_or(MISSING)),
        ),
        (
            "rindex(str self, str substr, int start, int end) -> int",
            RAISES,
            search!(|search| search.last().ok_or(MISSING)),
        ),
        (
            "count(str self, str substr, int start, int end) -> int",
            PURE,
            search!(|search| search.count()),
        ),
        (
            "startswith(str self, str substr, int start, int end) -> bool",
            PURE,
            search!(|search| search.range().is_some_and(|range| range.starts_with(search.part))),
        ),
        (
            "endswith(str self, str substr, int start, int end) -> bool",
            PURE,
            search!(|search| search.range().is_some_and(|range| range.ends_with(search.part))),
        ),
    ]
}

struct Search<'a> {
    text: &'a [u8],
    part: &'a [u8],
    start: usize,
    end: usize,
}

impl<'a> Search<'a> {
    /// Unlike in Python, an `end` of -1 is the very end.
    fn new(text: &'a str, part: &'a str, start: i64, end: i64) -> Self {
        let length = text.len() as i64;
        let start = if start < 0 { (length + start).max(0) } else { start.min(length + 1) };
        let end = if end < 0 { (length + end + 1).max(0) } else { end.min(length) };
        Self {
            text: text.as_bytes(),
            part: part.as_bytes(),
            start: start as usize,
            end: end as usize,
        }
    }

    fn range(&self) -> Option<&'a [u8]> {
        self.text.get(self.start..self.end)
    }

    fn first(&self) -> Option<i64> {
        memmem::find(self.range()?, self.part).map(|at| (self.start + at) as i64)
    }

    fn last(&self) -> Option<i64> {
        memmem::rfind(self.range()?, self.part).map(|at| (self.start + at) as i64)
    }

    /// As in PyTorch, a match need only start in the range.
    fn count(&self) -> i64 {
        let end = (self.end + self.part.len().saturating_sub(1)).min(self.text.len());
        let range = self.text.get(self.start..end);
        range.map_or(0, |range| memmem::find_iter(range, self.part).count() as i64)
    }
}

//! A text of a delivery that is looked for once, and is not copied if it stands in the body as it is.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

#[derive(Clone, Default)]
pub(super) struct LazyText(OnceLock<Option<Text>>);

#[derive(Clone)]
enum Text {
    InBody(Range<usize>),
    Owned(String),
}

impl LazyText {
    /// Every call must be given the same `body`.
    pub(super) fn get_or_find<'a>(
        &'a self,
        body: &'a [u8],
        find: impl FnOnce() -> Option<Cow<'a, str>>,
    ) -> Option<&'a str> {
        let keep = |text: Cow<'_, str>| match text.as_ptr().addr().checked_sub(body.as_ptr().addr())
        {
            Some(start) if start + text.len() <= body.len() => {
                Text::InBody(start..start + text.len())
            }
            _ => Text::Owned(text.into_owned()),
        };
        // Spares the first call from checking again that the text is UTF-8.
        let mut just_found = None;
        let known = self.0.get_or_init(|| {
            let text = find()?;
            just_found = if let Cow::Borrowed(text) = text { Some(text) } else { None };
            Some(keep(text))
        });
        match known.as_ref()? {
            Text::InBody(range) => just_found.or_else(|| str::from_utf8(&body[range.clone()]).ok()),
            Text::Owned(text) => Some(text),
        }
    }
}

impl From<Option<String>> for LazyText {
    fn from(known: Option<String>) -> Self {
        Self(known.map(Text::Owned).into())
    }
}

//! What a dialect knows of the text that its own framework prints.

use crate::module::Module;
use crate::types::{Type, Types};

/// How the parser treats text that another program printed. Add such rules with
/// [`Registry::add_text_rules`](crate::Registry::add_text_rules).
pub trait TextRules: Send + Sync {
    /// The type of a value that states none, where its op does not tell.
    fn missing_type(&self, _types: &Types) -> Option<Type> {
        None
    }

    /// Whether a text with this first line has `op` lines whose schemas may hide effects. Each that
    /// states no effects, and is of no [open namespace](crate::Registry::open_namespace), is then
    /// taken to do anything.
    fn hides_effects(&self, _first_line: &str) -> bool {
        false
    }

    /// Corrects what the framework is known to print wrongly, in a module that does not verify, and
    /// tells whether anything changed. The module is then verified again.
    fn repair(&self, _module: &mut Module) -> bool {
        false
    }

    /// The message for a text that does not parse, if it is in some other format.
    fn explain_format(&self, _text: &str) -> Option<String> {
        None
    }
}

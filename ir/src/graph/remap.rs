//! Moving a graph to another module's tables, in place.

use super::Graph;
use super::storage::{ExtraValue, Shape, ValueData};
use crate::attr::Attrs;
use crate::location::Location;
use crate::op_id::Op;
use crate::symbol::Symbol;
use crate::types::Type;

/// What each id of the old module is in the new.
pub(crate) trait Remap {
    fn symbol(&mut self, symbol: Symbol) -> Symbol;
    fn ty(&mut self, ty: Type) -> Type;
    fn op(&mut self, op: Op) -> Op;
    fn attrs(&mut self, op: Op, attrs: Attrs) -> Attrs;
    fn location(&mut self, location: Location) -> Location;
}

impl Graph {
    /// Handles stay valid.
    pub(crate) fn remap(&mut self, map: &mut impl Remap) {
        self.name = map.symbol(self.name);
        for node in self.nodes[1..].iter_mut().filter(|node| !node.is_erased()) {
            node.location = map.location(node.location);
            match &mut node.shape {
                Shape::Small { op, .. } => *op = map.op(*op),
                Shape::General { op, attrs, .. } => {
                    (*op, *attrs) = (map.op(*op), map.attrs(*op, *attrs))
                }
                Shape::Erased { .. } => {}
            }
            if node.has_first_result() {
                remap_value(&mut node.result, map);
            }
        }
        for value in &mut self.extra_values {
            if value.index != ExtraValue::REMOVED {
                remap_value(&mut value.data, map);
            }
        }
    }
}

#[inline]
fn remap_value(value: &mut ValueData, map: &mut impl Remap) {
    value.ty = map.ty(value.ty);
    value.name = value.name.map_word(|word| map.symbol(word));
}

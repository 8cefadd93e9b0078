//! A user's own patterns, and the driver that applies them.

use std::cell::OnceCell;
use std::collections::VecDeque;

use indexmap::IndexMap;
use inlayer_ir::ops::Application;
use inlayer_ir::{At, Attr, Attrs, Graph, NewNode, Node, NodeRef, Op, Type, Value, ValueRef};
use rustc_hash::FxBuildHasher;

use crate::analysis::Facts;
use crate::{GraphPass, PassError, Session};

/// How many rewrites each node that the graph starts with allows. This ends rules that undo each
/// other, or that match their own result.
const REWRITES_PER_NODE: usize = 8;

type Rule = Box<dyn Fn(&mut Match<'_>) -> Option<Value> + Send + Sync>;

/// A pass made of rules, which it applies greedily until none matches.
///
/// A rule gives the value that replaces the one result of the node that it was shown, or `None` to
/// leave it. The node is then erased, so the rule answers for its effects too.
pub struct Rewrites {
    name: String,
    rules: IndexMap<String, Vec<Rule>, FxBuildHasher>,
}

impl Rewrites {
    /// A pass without rules.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), rules: IndexMap::default() }
    }

    /// Adds a rule for the nodes whose op has this name. If no op has it, or one that the rule
    /// asks for, the pass fails.
    pub fn rule(
        mut self,
        op: &str,
        rule: impl Fn(&mut Match<'_>) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        self.rules.entry(op.into()).or_default().push(Box::new(rule));
        self
    }
}

/// The node that a rule is shown, and the means to build its replacement. What a rule builds
/// before it gives `None` is taken away again.
#[derive(Debug)]
pub struct Match<'a> {
    graph: &'a mut Graph,
    facts: Facts<'a>,
    root: Node,
    made: Vec<Node>,
    /// The message about the first name that the rule asked for, and that no op has.
    unknown_op: OnceCell<String>,
}

impl Match<'_> {
    /// The node.
    pub fn node(&self) -> Option<NodeRef<'_>> {
        self.graph.node(self.root).ok()
    }

    /// Its operands, if they are `N`.
    pub fn operands<const N: usize>(&self) -> Option<[Value; N]> {
        operands_of(self.node()?)
    }

    /// The operands of the node that gives `value`, if its op has this name and they are `N`.
    pub fn made_by<const N: usize>(&self, value: Value, op: &str) -> Option<[Value; N]> {
        self.check_name(op)?;
        operands_of(
            self.graph
                .value(value)
                .ok()?
                .node()
                .filter(|node| self.facts.context.op(node.op()).name() == op)?,
        )
    }

    /// What `value` is, if it is a constant.
    pub fn constant_of(&self, value: Value) -> Option<&Attr> {
        self.facts.context.constant(self.graph.value(value).ok()?)
    }

    /// Builds a constant.
    pub fn constant(&mut self, value: impl Into<Attr>, ty: Type) -> Option<Value> {
        self.build(
            Op::CONSTANT,
            &[],
            self.facts.context.constant_attrs(value.into()).ok()?,
            Some(ty),
        )
    }

    /// Builds a node of an op with one result. `None` if there is no such op for these operands.
    pub fn op(&mut self, name: &str, operands: &[Value]) -> Option<Value> {
        self.check_name(name)?;
        let types = operands
            .iter()
            .map(|&operand| self.visible(operand).map(ValueRef::ty))
            .collect::<Option<Vec<_>>>()?;
        self.build(self.facts.context.resolve(name, &types)?, operands, Attrs::NONE, None)
    }

    fn check_name(&self, op: &str) -> Option<()> {
        let checked = self.facts.context.check_op_name(op);
        checked.map_err(|message| self.unknown_op.set(message)).ok()
    }

    fn visible(&self, value: Value) -> Option<ValueRef<'_>> {
        self.graph
            .value(value)
            .ok()
            .filter(|value| self.node().is_some_and(|root| value.dominates(root)))
    }

    fn build(
        &mut self,
        op: Op,
        operands: &[Value],
        attrs: Attrs,
        declared: Option<Type>,
    ) -> Option<Value> {
        let (context, location) = (self.facts.context, self.node()?.location());
        let types = operands
            .iter()
            .map(|&operand| self.visible(operand).map(ValueRef::ty))
            .collect::<Option<Vec<_>>>()?;
        let declared = declared.as_ref().map(std::slice::from_ref);
        let application = Application {
            types: context.types(),
            operands: &types,
            attrs: context.attrs(attrs),
            declared,
        };
        let results = context.op(op).result_types(&application).ok()?;
        let value = self
            .graph
            .insert_value(
                At::Before(self.root),
                NewNode::new(op, operands, &results).attrs(attrs).location(location),
            )
            .ok()?;
        self.made.extend(self.graph.value(value).ok()?.node().map(NodeRef::id));
        Some(value)
    }
}

fn operands_of<const N: usize>(node: NodeRef<'_>) -> Option<[Value; N]> {
    node.operands().map(ValueRef::id).collect::<Vec<_>>().try_into().ok()
}

impl GraphPass for Rewrites {
    fn name(&self) -> &str {
        &self.name
    }

    fn run_on(
        &self,
        graph: &mut Graph,
        facts: Facts<'_>,
        session: &mut Session,
    ) -> Result<bool, PassError> {
        let unknown_op = |message| PassError::Rewrite { pass: self.name.clone(), message };
        self.rules.keys().try_for_each(|op| facts.context.check_op_name(op)).map_err(unknown_op)?;
        let rules_for = |node: NodeRef<'_>| {
            self.rules.get(facts.context.op(node.op()).name()).filter(|_| node.results().len() == 1)
        };
        let mut pending: VecDeque<Node> = graph
            .body()
            .all_nodes()
            .filter(|&node| rules_for(node).is_some())
            .map(NodeRef::id)
            .collect();
        let (most, allowance, mut applied) =
            (REWRITES_PER_NODE * graph.node_count(), facts.node_allowance(graph), 0);
        while let Some(root) =
            pending.pop_front().filter(|_| applied < most && graph.node_count() < allowance)
        {
            for rule in graph.node(root).ok().and_then(rules_for).into_iter().flatten() {
                let mut found =
                    Match { graph, facts, root, made: Vec::new(), unknown_op: OnceCell::new() };
                let replacement = rule(&mut found);
                if let Some(message) = found.unknown_op.take() {
                    found.made.into_iter().rev().try_for_each(|node| graph.erase(node))?;
                    return Err(unknown_op(message));
                }
                let replacement = replacement
                    .and_then(|value| found.visible(value))
                    .map(|value| (value.id(), value.ty()));
                let (made, old) = (found.made, graph.node(root)?.result(0));
                let Some(((new, _), old)) = replacement
                    .zip(old)
                    .filter(|((_, ty), old)| facts.types().is_subtype(*ty, old.ty()))
                else {
                    made.into_iter().rev().try_for_each(|node| graph.erase(node))?;
                    continue;
                };
                pending.extend(
                    made.into_iter().chain(old.uses().filter_map(|used| Some(used.node()?.id()))),
                );
                graph.replace_node(root, &[new])?;
                applied += 1;
                break;
            }
        }
        session.count("rewritten", applied as u64);
        Ok(applied > 0)
    }
}

impl std::fmt::Debug for Rewrites {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rewrites").field("name", &self.name).finish_non_exhaustive()
    }
}

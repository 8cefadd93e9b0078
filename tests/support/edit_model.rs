//! Applies any sequence of edits both to a graph and to a model made of plain `Vec`s, and checks
//! after each that the two agree. Stale handles stay in play, and must be refused.

use inlayer::ir::{
    At, Block, BlockRef, EditError, Graph, NewNode, Node, NodeRef, Op, Step, Symbol, Type, User,
    Value, ValueRef,
};

/// A kind of edit, and three numbers that choose what it applies to.
pub(crate) type Edit = [u8; 4];

#[derive(Clone, Debug, PartialEq)]
struct ModelNode {
    id: Node,
    operands: Vec<Value>,
    results: Vec<Value>,
    blocks: Vec<ModelBlock>,
}

#[derive(Clone, Debug, PartialEq)]
struct ModelBlock {
    id: Block,
    params: Vec<Value>,
    nodes: Vec<ModelNode>,
    yields: Vec<Value>,
}

fn ids<'g>(values: impl Iterator<Item = ValueRef<'g>>) -> Vec<Value> {
    values.map(ValueRef::id).collect()
}

impl ModelNode {
    fn read(node: NodeRef<'_>) -> Self {
        let blocks = node.blocks().map(ModelBlock::read).collect();
        Self { id: node.id(), operands: ids(node.operands()), results: ids(node.results()), blocks }
    }
}

impl ModelBlock {
    fn read(block: BlockRef<'_>) -> Self {
        let nodes = block.nodes().map(ModelNode::read).collect();
        Self { id: block.id(), params: ids(block.params()), nodes, yields: ids(block.yields()) }
    }

    /// This block and all inside it.
    fn blocks(&self) -> Vec<&Self> {
        let inner = self.nodes.iter().flat_map(|node| &node.blocks).flat_map(Self::blocks);
        std::iter::once(self).chain(inner).collect()
    }

    fn all_nodes(&self) -> Vec<&ModelNode> {
        self.nodes
            .iter()
            .flat_map(|node| {
                std::iter::once(node).chain(node.blocks.iter().flat_map(Self::all_nodes))
            })
            .collect()
    }

    fn values(&self) -> Vec<Value> {
        let params = self.blocks().into_iter().flat_map(|block| &block.params);
        params.chain(self.all_nodes().into_iter().flat_map(|node| &node.results)).copied().collect()
    }

    fn uses(&self, value: Value) -> Vec<(User, usize)> {
        let nodes = self.all_nodes().into_iter().map(|node| (User::from(node.id), &node.operands));
        let users = nodes
            .chain(self.blocks().into_iter().map(|block| (User::from(block.id), &block.yields)));
        users
            .flat_map(|(user, operands)| {
                (0..operands.len())
                    .filter(move |&index| operands[index] == value)
                    .map(move |index| (user, index))
            })
            .collect()
    }

    fn find_block(&mut self, test: &impl Fn(&Self) -> bool) -> Result<&mut Self, EditError> {
        if test(self) {
            return Ok(self);
        }
        let mut inner = self.nodes.iter_mut().flat_map(|node| &mut node.blocks);
        inner.find_map(|block| block.find_block(test).ok()).ok_or(EditError::Stale)
    }

    fn block(&mut self, id: Block) -> Result<&mut Self, EditError> {
        self.find_block(&|block| block.id == id)
    }

    /// The list that `at` is in, and the index that it stands for.
    fn place(&mut self, at: At) -> Result<(&mut Vec<ModelNode>, usize), EditError> {
        let block = match at {
            At::Start(id) | At::End(id) => self.block(id)?,
            At::Before(id) | At::After(id) => {
                self.find_block(&|block| block.nodes.iter().any(|node| node.id == id))?
            }
        };
        let index_of = |id| block.nodes.iter().position(|node| node.id == id).unwrap();
        let index = match at {
            At::Start(_) => 0,
            At::End(_) => block.nodes.len(),
            At::Before(id) => index_of(id),
            At::After(id) => index_of(id) + 1,
        };
        Ok((&mut block.nodes, index))
    }

    fn node(&mut self, id: Node) -> Result<&mut ModelNode, EditError> {
        self.place(At::Before(id)).map(|(nodes, index)| &mut nodes[index])
    }

    fn take(&mut self, id: Node) -> Result<ModelNode, EditError> {
        self.place(At::Before(id)).map(|(nodes, index)| nodes.remove(index))
    }

    fn put(&mut self, at: At, node: ModelNode) -> Result<(), EditError> {
        self.place(at).map(|(nodes, index)| nodes.insert(index, node))
    }

    fn operands(&mut self, user: User) -> Result<&mut Vec<Value>, EditError> {
        match user {
            User::Node(id) => Ok(&mut self.node(id)?.operands),
            User::Terminator(id) => Ok(&mut self.block(id)?.yields),
        }
    }

    fn check_live(&self, values: &[Value]) -> Result<(), EditError> {
        let live = self.values();
        if values.iter().all(|value| live.contains(value)) { Ok(()) } else { Err(EditError::Stale) }
    }

    fn check_unused(&self, values: impl IntoIterator<Item = Value>) -> Result<(), EditError> {
        if values.into_iter().all(|value| self.uses(value).is_empty()) {
            Ok(())
        } else {
            Err(EditError::InUse)
        }
    }

    /// The structure without the handles: each operand as the number of its definition.
    fn outline(&self) -> Vec<(usize, Vec<Option<usize>>)> {
        let values = self.values();
        let numbers = |operands: &[Value]| {
            operands
                .iter()
                .map(|operand| values.iter().position(|value| value == operand))
                .collect()
        };
        let nodes =
            self.all_nodes().into_iter().map(|node| (node.blocks.len(), numbers(&node.operands)));
        nodes
            .chain(
                self.blocks().into_iter().map(|block| (block.nodes.len(), numbers(&block.yields))),
            )
            .collect()
    }
}

struct Tester {
    graph: Graph,
    model: ModelBlock,
    /// Every handle there has been.
    nodes: Vec<Node>,
    blocks: Vec<Block>,
    values: Vec<Value>,
}

pub(crate) fn check(edits: &[Edit]) {
    let mut graph = Graph::new(Symbol::EMPTY);
    let body = graph.body().id();
    let param = graph.add_param(body, Type::INT).unwrap();
    graph.insert(At::End(body), NewNode::new(Op::UNINITIALIZED, &[param], &[Type::INT])).unwrap();
    let mut tester = Tester {
        model: ModelBlock::read(graph.body()),
        graph,
        nodes: Vec::new(),
        blocks: Vec::new(),
        values: Vec::new(),
    };
    for &edit in edits {
        tester.remember_handles();
        let before = tester.model.clone();
        let (actual, expected) = tester.apply(edit);
        assert_eq!(actual, expected, "{edit:?}");
        if expected.is_err() {
            tester.model = before;
        }
        tester.compare();
    }
}

type Outcome = Result<(), EditError>;

impl Tester {
    fn remember_handles(&mut self) {
        fn extend<T: PartialEq>(known: &mut Vec<T>, current: impl IntoIterator<Item = T>) {
            let new: Vec<T> =
                current.into_iter().filter(|handle| !known.contains(handle)).collect();
            known.extend(new);
        }
        extend(&mut self.nodes, self.model.all_nodes().iter().map(|node| node.id));
        extend(&mut self.blocks, self.model.blocks().iter().map(|block| block.id));
        extend(&mut self.values, self.model.values());
    }

    /// What the graph said, and what the model says that it should have.
    fn apply(&mut self, [kind, a, b, c]: Edit) -> (Outcome, Outcome) {
        // Squaring favours the newest handles, which are the likeliest to be live.
        fn pick<T: Copy>(handles: &[T], choice: u8) -> T {
            handles[handles.len() - 1 - usize::from(choice).pow(2) * handles.len() / 65536]
        }
        let (node, block, value) =
            (pick(&self.nodes, a), pick(&self.blocks, a), pick(&self.values, c));
        let (other_node, other_block) = (pick(&self.nodes, b), pick(&self.blocks, b));
        let at = [
            At::Start(other_block),
            At::End(other_block),
            At::Before(other_node),
            At::After(other_node),
        ][usize::from(b % 4)];
        let user = if a % 4 == 0 { User::from(block) } else { User::from(node) };
        let operands: Vec<Value> =
            (0..c % 5).map(|index| pick(&self.values, c.wrapping_mul(index + 1))).collect();
        let Self { graph, model, .. } = self;
        match kind % 16 {
            0..=4 => {
                let results = vec![Type::INT; [1, 1, 0, 3][usize::from(a % 4)]];
                let actual = graph.insert(at, NewNode::new(Op::UNINITIALIZED, &operands, &results));
                let expected = model.place(at).map(drop).and_then(|()| model.check_live(&operands));
                if let Ok(id) = actual {
                    let given = ids(graph.node(id).unwrap().results());
                    assert_eq!(given.len(), results.len());
                    model
                        .put(at, ModelNode { id, operands, results: given, blocks: Vec::new() })
                        .unwrap();
                }
                (actual.map(drop), expected)
            }
            5 => {
                let actual = graph.add_block(node);
                let new = actual.map(|id| ModelBlock {
                    id,
                    params: Vec::new(),
                    nodes: Vec::new(),
                    yields: Vec::new(),
                });
                (actual.map(drop), model.node(node).map(|node| node.blocks.extend(new)))
            }
            6 if b % 2 == 0 => {
                let actual = graph.add_param(block, Type::INT);
                (actual.map(drop), model.block(block).map(|block| block.params.extend(actual)))
            }
            6 => {
                let actual = graph.add_result(node, Type::INT);
                (actual.map(drop), model.node(node).map(|node| node.results.extend(actual)))
            }
            7 | 8 => (graph.move_node(node, at), move_node(model, node, at)),
            9 | 10 => (
                graph.erase(node),
                model.take(node).and_then(|taken| {
                    let inner_uses = |value: &Value| {
                        taken.operands.contains(value)
                            || taken.blocks.iter().any(|block| !block.uses(*value).is_empty())
                    };
                    if taken.results.iter().any(inner_uses) {
                        Err(EditError::InUse)
                    } else {
                        model.check_unused(taken.results)
                    }
                }),
            ),
            11 => {
                let old = pick(&self.values, b);
                let expected = model.check_live(&[old, value]).map(|()| {
                    model
                        .uses(old)
                        .into_iter()
                        .for_each(|(user, index)| model.operands(user).unwrap()[index] = value);
                });
                (graph.replace_uses(old, value), expected)
            }
            12 if b % 2 == 0 => {
                let expected = model
                    .check_live(&operands)
                    .and_then(|()| model.operands(user).map(|old| old.clone_from(&operands)));
                (graph.set_operands(user, &operands), expected)
            }
            12 => {
                let index = usize::from(b % 3);
                let expected = model.check_live(&[value]).and_then(|()| {
                    model
                        .operands(user)?
                        .get_mut(index)
                        .map(|operand| *operand = value)
                        .ok_or(EditError::OutOfRange)
                });
                (graph.set_operand(user, index, value), expected)
            }
            13 => retain(graph, model, user, b),
            14 if model.all_nodes().len() < 100 => clone_node(graph, model, node, at),
            _ if a < 32 && graph.compact().is_ok() => {
                let compacted = ModelBlock::read(graph.body());
                assert_eq!(
                    (std::mem::replace(model, compacted).outline(), graph.erased_count()),
                    (model.outline(), 0)
                );
                assert_eq!(graph.node(node), Err(EditError::Stale));
                (Ok(()), Ok(()))
            }
            _ => (graph.announce(at, usize::from(c)), model.place(at).map(drop)),
        }
    }

    fn compare(&self) {
        let (graph, model) = (&self.graph, &self.model);
        assert_eq!(&ModelBlock::read(graph.body()), model);
        let nodes: Vec<_> =
            model.all_nodes().iter().map(|node| graph.node(node.id).unwrap()).collect();
        assert_eq!(graph.node_count(), nodes.len());
        assert!(graph.body().all_nodes().eq(nodes.iter().copied()));
        for pair in nodes.windows(2).chain(nodes.windows(5)) {
            let (first, last) = (pair[0], pair[pair.len() - 1]);
            assert!(first.is_before(last) && !last.is_before(first) && !last.dominates(first));
        }
        for step in graph.body().walk() {
            if let Step::Leave(block) = step {
                let backwards: Vec<_> =
                    std::iter::successors(block.last(), |node| node.prev()).collect();
                assert!(
                    block.nodes().eq(backwards.into_iter().rev())
                        && block.nodes().all(|node| node.block() == block)
                );
            }
        }
        let live = model.values();
        for &value in self.values.iter().rev().take(24) {
            assert_eq!(graph.value(value).is_ok(), live.contains(&value));
            let Ok(view) = graph.value(value) else { continue };
            let (actual, expected): (Vec<_>, _) =
                (view.uses().map(|used| (used.user(), used.index())).collect(), model.uses(value));
            assert!(
                actual.len() == expected.len() && expected.iter().all(|used| actual.contains(used))
            );
        }
    }
}

fn check_outside(model: &mut ModelBlock, node: Node, at: At) -> Outcome {
    model.place(at)?;
    let is_inside = model.node(node)?.blocks.iter_mut().any(|block| block.place(at).is_ok());
    if is_inside { Err(EditError::InsideItself) } else { Ok(()) }
}

fn move_node(model: &mut ModelBlock, node: Node, at: At) -> Outcome {
    check_outside(model, node, at)?;
    if at == At::Before(node) || at == At::After(node) {
        return Ok(());
    }
    model.take(node).and_then(|taken| model.put(at, taken))
}

fn clone_node(graph: &mut Graph, model: &mut ModelBlock, node: Node, at: At) -> (Outcome, Outcome) {
    let alone = |node: &ModelNode| ModelBlock {
        id: model.id,
        params: Vec::new(),
        nodes: vec![node.clone()],
        yields: Vec::new(),
    };
    let original = model.all_nodes().into_iter().find(|each| each.id == node).map(alone);
    let operands = |block: &ModelBlock| {
        let of_nodes = block.all_nodes().into_iter().flat_map(|node| &node.operands);
        of_nodes
            .chain(block.blocks().into_iter().flat_map(|block| &block.yields))
            .copied()
            .collect::<Vec<_>>()
    };
    let expected = check_outside(model, node, at)
        .and_then(|()| model.check_live(&operands(original.as_ref().unwrap())));
    let actual = graph.clone_node(node, at);
    if let (Ok(id), Some(original)) = (actual, original) {
        let copy = ModelBlock {
            nodes: vec![ModelNode::read(graph.node(id).unwrap())],
            ..original.clone()
        };
        let (old, new) = (original.values(), copy.values());
        assert!(old.len() == new.len() && new.iter().all(|value| !model.values().contains(value)));
        assert_eq!(operands(&original).len(), operands(&copy).len());
        for (was, is) in operands(&original).into_iter().zip(operands(&copy)) {
            assert!(is == was || old.iter().zip(&new).any(|pair| pair == (&was, &is)));
        }
        model.put(at, copy.nodes[0].clone()).unwrap();
    }
    (actual.map(drop), expected)
}

fn retain(graph: &mut Graph, model: &mut ModelBlock, owner: User, mask: u8) -> (Outcome, Outcome) {
    fn defined(model: &mut ModelBlock, owner: User) -> Result<&mut Vec<Value>, EditError> {
        match owner {
            User::Node(id) => Ok(&mut model.node(id)?.results),
            User::Terminator(id) => Ok(&mut model.block(id)?.params),
        }
    }
    let old = defined(model, owner).cloned();
    let keep: Vec<bool> =
        (0..old.as_ref().map_or(0, Vec::len)).map(|index| mask >> (index % 8) & 1 == 1).collect();
    let expected = old.and_then(|old| {
        let (kept, dropped): (Vec<_>, Vec<_>) =
            old.into_iter().zip(&keep).partition(|(_, keep)| **keep);
        model.check_unused(dropped.into_iter().map(|(value, _)| value))?;
        defined(model, owner)
            .map(|values| *values = kept.into_iter().map(|(value, _)| value).collect())
    });
    match owner {
        User::Node(node) => (graph.retain_results(node, &keep), expected),
        User::Terminator(block) => (graph.retain_params(block, &keep), expected),
    }
}

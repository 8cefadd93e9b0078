//! The moves of a jump, in an order in which none overwrites what another has yet to read.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Each is a place, and the one that it gets its word from.
pub(super) type Moves = SmallVec<[[u32; 2]; 4]>;

/// `spare` is a place for breaking cycles.
pub(super) fn in_order(moves: Moves, spare: u32) -> Moves {
    let is_read_later =
        |(index, [to, _]): (usize, &[u32; 2])| moves[index..].iter().any(|later| later[1] == *to);
    if !moves.spilled() && !moves.iter().enumerate().any(is_read_later) {
        return moves;
    }
    let mut sources: FxHashMap<u32, u32> = moves.iter().map(|&[to, from]| (to, from)).collect();
    let mut readers: FxHashMap<u32, u32> = FxHashMap::default();
    moves.iter().for_each(|&[_, from]| *readers.entry(from).or_default() += 1);
    let mut ordered = Moves::new();
    for &[mut to, _] in &moves {
        while readers.get(&to).is_none_or(|&count| count == 0)
            && let Some(from) = sources.remove(&to)
        {
            ordered.push([to, from]);
            readers.entry(from).and_modify(|count| *count -= 1);
            to = from;
        }
    }
    // What is left is cycles.
    for &[first, _] in &moves {
        ordered.extend(sources.contains_key(&first).then_some([spare, first]));
        let mut to = first;
        while let Some(from) = sources.remove(&to) {
            ordered.push([to, if from == first { spare } else { from }]);
            to = from;
        }
    }
    ordered
}

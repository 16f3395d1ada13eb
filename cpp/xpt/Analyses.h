// What the lowering needs to know about a transducer as a whole.
#pragma once

#include "Xpt.h"

namespace xpt {

/// The loop heads at which one run can stop and another go on: no number is on its way past them.
SmallVector<WhileInputOp> meetingPoints(TransducerOp transducer);

/// Whether the value of a variable, or whether it has one, can matter after `head`.
bool isValueLive(Value variable, Block *head);
bool isDepthLive(Value variable, Block *head);

/// Whether the loop only adds to a variable or an array of integers, and never looks at the sum.
/// Each chunk can then start from zero.
bool isSummed(Value resource, Block *head);

/// States that together lie on every cycle which neither reads nor writes. A run that starts from
/// a wrong guess might never leave such a cycle.
DenseSet<Block *> idleCycleStates(TransducerOp transducer,
                                  const DenseMap<Operation *, int64_t> &atHand);

/// For each op that reads, peeks or skips, how many symbols of its input are known to be at hand.
DenseMap<Operation *, int64_t> symbolsAtHand(TransducerOp transducer);

} // namespace xpt

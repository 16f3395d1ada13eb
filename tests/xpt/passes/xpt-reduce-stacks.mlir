// CHECK: "balanced" : !xpt.variable<i64>
// CHECK: "assigned" : !xpt.variable<i64>
// CHECK: "popped_on_one_path" : !xpt.stack<i64>
// CHECK: "pushed_after_assigned" : !xpt.stack<i64>
// CHECK: "drained" : !xpt.stack<i64>
// CHECK: "drained_into" : !xpt.stack<i64>
xpt.transducer @depths {
  %in = xpt.declare "in" : !xpt.input<ui8>
  %a = xpt.declare "balanced" : !xpt.stack<i64>
  %b = xpt.declare "assigned" : !xpt.stack<i64>
  %c = xpt.declare "popped_on_one_path" : !xpt.stack<i64>
  %d = xpt.declare "pushed_after_assigned" : !xpt.stack<i64>
  %e = xpt.declare "drained" : !xpt.stack<i64>
  %f = xpt.declare "drained_into" : !xpt.stack<i64>
  xpt.goto ^head
^head:
  xpt.read %in : !xpt.input<ui8> then ^got else ^end
^got(%x: i64):
  xpt.push %a, %x : !xpt.stack<i64>, i64
  xpt.assign %b, %x : !xpt.stack<i64>, i64
  xpt.push %c, %x : !xpt.stack<i64>, i64
  xpt.switch %x [1] then [^one] else ^other
^one:
  %0 = xpt.pop %a : !xpt.stack<i64> -> i64
  %1 = xpt.pop %c : !xpt.stack<i64> -> i64
  xpt.goto ^head
^other:
  xpt.clear %a : !xpt.stack<i64>
  xpt.goto ^head
^end:
  %depth = xpt.depth %a : !xpt.stack<i64>
  xpt.assign %d, %depth : !xpt.stack<i64>, i64
  xpt.push %d, %depth : !xpt.stack<i64>, i64
  xpt.drain %e to %f : !xpt.stack<i64>, !xpt.stack<i64>
  xpt.halt
}

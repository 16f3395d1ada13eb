// "aby" starts with "ab", so it is dropped, and the "a" of the others is looked at once.
// CHECK-LABEL: @a_common_start
// CHECK:         xpt.peek %in[0]
// CHECK:         %[[ONE:.*]] = arith.constant 1
// CHECK-NEXT:    xpt.skip %in, %[[ONE]]
// CHECK:         xpt.switch %{{.*}} [97] then
// CHECK:         xpt.peek %in[1]
// CHECK:         xpt.switch %{{.*}} [98, 99] then
// CHECK-NOT:     xpt.peek
// CHECK:         xpt.halt
xpt.transducer @a_common_start {
  %in = xpt.declare "in" : !xpt.input<ui8>
  xpt.goto ^start
^start:
  xpt.match %in ["aby", "ac", "ab"] : !xpt.input<ui8> then [^other, ^end, ^end] else ^other
^other:
  xpt.fail "other"
^end:
  xpt.halt
}

// CHECK-LABEL: @looking_ahead
// CHECK-NOT:     xpt.{{skip|match}}
// CHECK:         xpt.peek %s[0]
// CHECK-NOT:     xpt.{{skip|match}}
xpt.transducer @looking_ahead {
  %s = xpt.declare "s" : !xpt.stack<i64>
  xpt.goto ^start
^start:
  xpt.match ahead %s ["a"] : !xpt.stack<i64> then [^end] else ^end
^end:
  xpt.halt
}

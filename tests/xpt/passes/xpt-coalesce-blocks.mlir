// CHECK-LABEL: @a_chain_with_an_argument
// CHECK:         %[[TOP:.*]] = xpt.top
// CHECK-NEXT:    xpt.push %s, %[[TOP]]
// CHECK-NEXT:    xpt.halt
// CHECK-NEXT:  }
xpt.transducer @a_chain_with_an_argument {
  %s = xpt.declare "s" : !xpt.stack<i64>
  xpt.goto ^first
^first:
  %top = xpt.top %s : !xpt.stack<i64> -> i64
  xpt.goto ^second(%top : i64)
^second(%passed: i64):
  xpt.push %s, %passed : !xpt.stack<i64>, i64
  xpt.goto ^end
^end:
  xpt.halt
}

// CHECK-LABEL: @a_state_with_two_ways_in
// CHECK:         xpt.clear
// CHECK-NEXT:    xpt.goto ^[[HEAD:state[0-9]+]]
// CHECK-NEXT:  ^[[HEAD]]:
// CHECK-NEXT:    xpt.pop
// CHECK-NEXT:    xpt.goto ^[[HEAD]]
xpt.transducer @a_state_with_two_ways_in {
  %s = xpt.declare "s" : !xpt.stack<i64>
  xpt.goto ^first
^first:
  xpt.clear %s : !xpt.stack<i64>
  xpt.goto ^head
^head:
  %top = xpt.pop %s : !xpt.stack<i64> -> i64
  xpt.goto ^back
^back:
  xpt.goto ^head
}

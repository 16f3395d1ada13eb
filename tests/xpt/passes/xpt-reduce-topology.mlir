// CHECK-LABEL: @empty_and_unreachable_states
// CHECK-NEXT:    xpt.declare
// CHECK-NEXT:    xpt.goto ^[[WORK:state[0-9]+]]
// CHECK-NEXT:  ^[[WORK]]:
// CHECK-NEXT:    xpt.clear
// CHECK-NEXT:    xpt.halt
// CHECK-NEXT:  }
xpt.transducer @empty_and_unreachable_states {
  %s = xpt.declare "s" : !xpt.stack<i64>
  xpt.goto ^first
^first:
  xpt.goto ^second
^second:
  xpt.goto ^work
^lost:
  xpt.fail "never"
^work:
  xpt.clear %s : !xpt.stack<i64>
  xpt.halt
}

// CHECK-LABEL: @a_choice_between_empty_arms
// CHECK-NOT:     xpt.branch
// CHECK:         xpt.halt
xpt.transducer @a_choice_between_empty_arms {
  %true = arith.constant true
  xpt.goto ^choose
^choose:
  xpt.branch %true then ^yes else ^no
^yes:
  xpt.goto ^end
^no:
  xpt.goto ^end
^end:
  xpt.halt
}

// CHECK-LABEL: @an_empty_cycle_stays_one
// CHECK:       ^[[ONLY:state[0-9]+]]:
// CHECK-NEXT:    xpt.goto ^[[ONLY]]
// CHECK-NEXT:  }
xpt.transducer @an_empty_cycle_stays_one {
  xpt.goto ^ping
^ping:
  xpt.goto ^pong
^pong:
  xpt.goto ^ping
}

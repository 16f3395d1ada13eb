// The layout ends with whether the loop only adds to each slot: the value and the depth of "sum",
// and then those of "last".
// CHECK:     @total_layout(dense<[11, 1, 0, 0, 4, 1, 2, {{.*}}, 1, 0, 0, 0]>
// CHECK:     @total_names("{{.*}}\00in\00sum\00sum\00last\00last\00the head has seen a symbol\00")
// CHECK:     func.func @total_step(%{{.*}}: !llvm.ptr) -> i64
// CHECK:       cf.switch
// CHECK:       %[[SYMBOL:.*]] = llvm.load %{{.*}} {alignment = 1 : i64} : !llvm.ptr -> i16
// CHECK-NEXT:  arith.extsi %[[SYMBOL]] : i16 to i64
// CHECK-NOT: {{xpt\.|no predecessors}}
xpt.transducer @total {
  %in = xpt.declare "in" : !xpt.input<si16>
  %sum = xpt.declare "sum" : !xpt.variable<i64>
  %last = xpt.declare "last" : !xpt.variable<i64>
  xpt.goto ^head
^head:
  xpt.while_input chunks %in : !xpt.input<si16> then ^next else ^end
^next:
  xpt.read %in : !xpt.input<si16> then ^got else ^never
^got(%x: i64):
  %old = xpt.top %sum : !xpt.variable<i64> -> i64
  %new = arith.addi %old, %x : i64
  xpt.assign %sum, %new : !xpt.variable<i64>, i64
  xpt.assign %last, %x : !xpt.variable<i64>, i64
  xpt.goto ^head
^never:
  xpt.fail "the head has seen a symbol"
^end:
  xpt.halt
}

/*---
description: A negative test passes if the engine throws this error in this phase.
flags: [onlyStrict]
negative: {phase: parse, type: SyntaxError}
---*/
$DONOTEVALUATE();
with ({}) {}

/*---
description: No room starts a second agent, so this is unsupported.
flags: [onlyStrict]
---*/
$262.agent.start("$262.agent.leaving();");

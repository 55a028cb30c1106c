console.log("\x01 <b> & \u2028 é");

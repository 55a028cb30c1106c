console.log(JSON.stringify({ error: Math.abs(params.kp * params.kd - 2) }));

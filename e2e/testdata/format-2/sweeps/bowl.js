console.log(JSON.stringify({ eval: { loss: (params.x - 2) ** 2 + Math.random() }, cost: params.x }));

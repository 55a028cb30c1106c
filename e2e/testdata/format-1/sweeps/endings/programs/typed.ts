const value: number = 7; console.log(JSON.stringify({ value }));

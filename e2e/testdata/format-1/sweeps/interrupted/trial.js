import { square } from "./square.js";

for (const end = Date.now() + 200; Date.now() < end; );
console.log(square(params.n) + params.offset);

console.log(ARG);
console.error("aside");

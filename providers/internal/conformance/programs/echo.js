console.log(ARG);

import "../check.js";
const control = () => 0;

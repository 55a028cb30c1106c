const control = ({ theta }) => (theta > 0 ? 10 : -10);

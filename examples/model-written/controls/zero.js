function control() {
  return 0;
}

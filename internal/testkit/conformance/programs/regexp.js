// The back-reference keeps the pattern away from linear-time matchers.
console.log(/^(a|aa)+\1b/.test("a".repeat(90) + "!b"));

# A tiny suite in the format of test262, with a harness of its own.
name: conformance
suite: {format: test262, path: .}
agree: {copies: all}

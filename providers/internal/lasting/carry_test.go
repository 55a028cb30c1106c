package lasting

import "testing"

func TestCarryKeepsToItsPaths(t *testing.T) {
	t.Parallel()
	var sent []entry
	for _, path := range []string{"/out/a", "/tests/test.sh", "/out/../bin/sh", "/outer", "out/b", ""} {
		sent = append(sent, entry{kind: kindFile, path: path})
	}
	// write.sh would run a folder's content as commands.
	sent = append(sent, entry{kind: kindFolder, path: "/out/c", content: "rm -r /tests\n"})
	if kept := within([]string{"/out"}, sent); len(kept) != 1 || kept[0].path != "/out/a" {
		t.Errorf("kept %v", kept)
	}
}

package sessiontest

import (
	"strings"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func as(user string, request record.Request) record.Request {
	request.User = user
	return request
}

func (c *caller) holds(request record.Request, ending record.Ending, want string) {
	c.Helper()
	if files := c.ends(request, ending).Result.Artifacts; len(files) != 1 || string(files[0].Content) != want {
		c.Fatalf("%q: want %d bytes, %.80q; got %#.80v", request.Artifacts, len(want), want, files)
	}
}

func files(c *caller) {
	const name = "new/it's -a\n$(name) é*"
	long := strings.Repeat(allBytes(), 16<<10)
	c.ends(writing(name, long), record.EndOK)
	read := reading(c.Workdir + "/" + name)
	c.holds(read, record.EndOutputLimit, long[:outputBytes])
	for limit, ending := range map[int]record.Ending{3: record.EndOutputLimit, len(long): record.EndOK, 256 << 20: record.EndOK} {
		read.ReadBytes = int64(limit)
		c.holds(read, ending, long[:min(limit, len(long))])
	}
	c.ends(writing("/tmp/empty", ""), record.EndOK)
	c.holds(reading("/tmp/empty"), record.EndOK, "")
	if found := c.ends(reading("missing"), record.EndOK).Result.Artifacts; len(found) > 0 {
		c.Errorf("a missing file gave %v", found)
	}
	c.prints(execing("ln", "-s", "/tmp/empty", "link"), "")
	c.ends(writing("link", "through"), record.EndOK)
	c.holds(reading("/tmp/empty"), record.EndOK, "through")
}

func fileRefusals(c *caller) {
	c.prints(script("mkdir folder; touch file"), "")
	c.refuses(reading("folder"), providers.IsFolder)
	c.refuses(writing("folder", "x"), providers.IsFolder)
	c.refuses(reading("file/under"), providers.NotFolder)
	c.refuses(writing("file/under", "x"), providers.NotFolder)
	c.refuses(writing("/dev/full", strings.Repeat("x", 1<<20)), providers.NoSpace)
}

func users(c *caller) {
	var user string
	if r := <-c.send(as("4242", execing("id", "-u")), providers.Streams{}); r.Ending == record.EndOK {
		user = "4242"
		c.prints(as(user, execing("id", "-u")), "4242\n")
		for _, request := range []record.Request{execing("true"), reading("x"), writing("x", "")} {
			c.refuses(as("stranger", request), providers.NoUser)
		}
	} else {
		c.refuses(as("4242", execing("true")), providers.NoSwitch)
		c.refuses(as("root", writing("x", "")), providers.NoSwitch)
		user = strings.TrimSpace(string(c.ends(execing("id", "-u"), record.EndOK).Result.Last().Stdout))
	}
	c.prints(script("mkdir shut; touch shut/file secret; chmod 0 shut secret; ln -s secret to-secret"), "")
	for _, name := range []string{"secret", "to-secret", "shut/file"} {
		c.refuses(as(user, reading(name)), providers.NoPermission)
		c.refuses(as(user, writing(name, "x")), providers.NoPermission)
	}
	inside := as(user, execing("true"))
	inside.Folder = "shut"
	c.refuses(inside, providers.NoPermission)
	c.ends(as(user, writing("own/file", "mine")), record.EndOK)
	c.prints(as(user, script("[ -O own ] && [ -O own/file ] && cat own/file")), "mine")
	c.prints(execing("chmod", "700", "shut"), "")
}

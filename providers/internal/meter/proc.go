package meter

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Tick is the unit of processor time in Linux's /proc.
const Tick = 10 * time.Millisecond

// scaffolding names the processes that a shell parent keeps around a program.
var scaffolding = []string{"sh", "cat", "sleep", "timeout"}

// workingShells is how many shells that parent has while a program runs, which may have any of those names.
const workingShells = 3

// Processes looks at a sandbox on this Linux host: the processes that it was started
// with, which no guest can stop, and all their descendants.
func Processes(first ...int) Reading {
	total := Reading{Deserted: true}
	for _, pid := range first {
		process := "/proc/" + strconv.Itoa(pid)
		own := readStat(process)
		switch own.state {
		case 'T':
			return Reading{State: Paused}
		case 0, 'Z':
			total.State = Awake // the sandbox has ended, and only the machine delays the news
		}
		total.add(process, own, own.nice)
	}
	total.Deserted = total.Deserted && total.shells < workingShells
	return total
}

// add counts a process and its descendants. A parent is read
// before its children, so that one that it reaps meanwhile does not count twice.
func (r *Reading) add(process string, own stat, usualNice int) {
	r.CPU += own.cpu
	r.Deserted = r.Deserted && (own.state == 'Z' && own.threads <= 1 || slices.Contains(scaffolding, own.name))
	if own.name == "sh" && own.state != 'Z' {
		r.shells++
	}
	for _, thread := range threads(process, own.threads) {
		seen := own
		if own.threads > 1 && r.State != Awake {
			seen = readStat(thread)
		}
		// A thread that has lowered its own priority has chosen to wait.
		if (seen.state == 'R' || seen.state == 'D') && seen.nice <= usualNice {
			r.State = Awake
		}
		for _, child := range children(thread) {
			if theirs := readStat("/proc/" + child); theirs.state != 0 {
				r.add("/proc/"+child, theirs, usualNice)
			} else {
				r.State = Awake // it has just ended, and its parent has been woken
			}
		}
	}
}

// Siblings returns the children of a process's parent.
func Siblings(pid int) (pids []int) {
	parent := "/proc/" + readStat("/proc/"+strconv.Itoa(pid)).parent
	for _, thread := range threads(parent, readStat(parent).threads) {
		for _, child := range children(thread) {
			if pid, err := strconv.Atoi(child); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// threads returns the folders of a process's threads.
func threads(process string, count int) (folders []string) {
	if count == 1 {
		return []string{process + "/task/" + strings.TrimPrefix(process, "/proc/")}
	}
	entries, _ := os.ReadDir(process + "/task") // a process that has ended has none
	for _, entry := range entries {
		folders = append(folders, process+"/task/"+entry.Name())
	}
	return folders
}

func children(thread string) []string {
	text, _ := os.ReadFile(thread + "/children")
	return strings.Fields(string(text))
}

// A stat is what proc_pid_stat(5) says. It is zero for a process that has ended.
type stat struct {
	state        byte
	name, parent string
	// cpu includes the children that have been waited for.
	cpu           time.Duration
	nice, threads int
}

func readStat(folder string) stat {
	text, _ := os.ReadFile(folder + "/stat")
	return parseStat(string(text))
}

func parseStat(text string) (s stat) {
	// The name comes first, and a guest may put anything in it.
	end := strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	if len(fields) < 18 {
		return s
	}
	_, s.name, _ = strings.Cut(text[:max(end, 0)], "(")
	s.state, s.parent = fields[0][0], fields[1]
	for _, field := range fields[11:15] {
		ticks, _ := strconv.ParseUint(field, 10, 32)
		s.cpu += time.Duration(ticks) * Tick
	}
	s.nice, _ = strconv.Atoi(fields[16])
	s.threads, _ = strconv.Atoi(fields[17])
	return s
}

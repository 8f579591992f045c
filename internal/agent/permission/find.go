package permission

import (
	"slices"
	"strings"
)

const findTextTests = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -printf " +
	"-perm -type -size -maxdepth -mindepth"

// find scans the directories that find walks, and the commands that it runs.
func (s *scan) find(c call) {
	var r risk
	var starts []word
	deletes := false
	for args := c.args[1:]; len(args) > 0 && !s.exhausted(); args = args[1:] {
		switch arg := args[0]; {
		case listed("-exec -execdir -ok -okdir", arg.text):
			end := 1
			for end < len(args) && args[end].text != ";" && (args[end].text != "+" || args[end-1].text != "{}") {
				end++
			}
			if slices.ContainsFunc(args[1:end], func(w word) bool { return !w.exact() }) {
				r = risk{unknownPart, "A variable or wildcard could end its command early."}
			}
			// A path that find reports never begins with a dash.
			s.run(call{args: withUnknown(args[1:end], "{}", "./"+unknownPart), stdin: anyWords, dirs: c.dirs})
			args = args[min(end, len(args)-1):]
		case listed("-fprint -fprint0 -fprintf -fls", arg.text) && len(args) > 1:
			s.use(args[1], c.dirs, access{kind: Write, certain: true})
			s.requireNamed(args[1])
			args = args[1:]
		case listed(findTextTests, arg.text) && len(args) > 1 && !args[1].splits && !args[1].glob:
			args = args[1:]
		case listed("-delete -L -follow -files0-from", arg.text):
			deletes = deletes || arg.text == "-delete"
			r = risk{arg.text, quoted(arg.text) + " makes it do more than list files, so a rule must spell that out."}
		case arg.couldHideFlag():
			r = risk{arg.text, quoted(arg.String()) + " could turn into any action; quote it or write it out."}
			starts = append(starts, arg)
		case !arg.isFlag() && !strings.ContainsAny(arg.text, "()!"), strings.Contains(arg.text, "/"):
			starts = append(starts, arg)
		}
	}
	if len(starts) == 0 {
		starts = []word{{text: "."}}
	}
	for _, start := range starts {
		s.use(start, c.dirs, access{kind: Read, certain: true})
		if deletes {
			s.use(start, c.dirs, access{kind: Write, tree: true})
		}
	}
	s.add(s.commandNeed(c.args, r == risk{}, r))
}

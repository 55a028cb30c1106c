# Runs the tests, and prints their rewards as a metrics line. An attempt may have
# replaced any program, so only the shell's built-ins read the rewards.
fail() { printf '%s\n' "$*" >&2; exit 1; }
there() { [ -e "$logs/$1" ] || [ -L "$logs/$1" ]; }
trim() { text=${text#"${text%%[![:space:]]*}"} && text=${text%"${text##*[![:space:]]}"}; }

# load FILE sets text, which stays empty for anything but a short ordinary file.
load() {
	text=
	[ -f "$logs/$1" ] && [ ! -L "$logs/$1" ] || return 0
	while IFS= read -r line || [ -n "$line" ]; do
		text="$text $line"
		[ ${#text} -le 16384 ] || { text=; break; }
	done <"$logs/$1"
}

# number rewrites text as the shortest JSON for the same number.
number() {
	trim
	case $text in '' | *[!0-9.eE+-]*) return 1 ;; esac
	exact=$(printf %.17g "$text" 2>/dev/null) && text=$(printf %.15g "$text") || return
	[ "$(printf %.17g "$text")" = "$exact" ] || text=$exact
	case $text in *e+???* | *inf*) return 1 ;; esac
}

# object sets rewards and passed from a flat JSON object of numbers.
object() {
	trim
	case $text in '{'*'}') rest=${text#?} && rest=${rest%?}, ;; *) return 1 ;; esac
	main= all=true
	while text=$rest && trim && [ -n "$text" ]; do
		case $text in '"'*'"'*) text=${text#?} && key=${text%%'"'*} text=${text#*'"'} ;; *) return 1 ;; esac
		trim
		case $text in :*,*) rest=${text#*,} text=${text%%,*} && text=${text#:} ;; *) return 1 ;; esac
		trim
		case $text in true) text=1 ;; false) text=0 ;; esac
		number || return
		[ "$text" = 1 ] && one=true || one=false all=false
		case $key in reward) main=$one ;; passed) key=reward_passed ;; *[[:cntrl:]]* | *\\) return 1 ;; esac
		rewards="$rewards\"$key\": $text, "
	done
	passed=${main:-$all}
}

planted='a process other than the tests wrote a reward'
! $private || chmod 755 "$logs" 2>/dev/null
! there reward.txt && ! there reward.json || fail "$planted"
bash -c "$tests" >"$logs/test-stdout.txt" 2>&1
code=$?
load reward.txt && plain=$text
load reward.json && json=$text
kind= overruled=false rewards= LC_ALL=C
! there reward.txt || kind=txt
! there reward.json || kind=json
[ "$logs/reward.txt" -nt "$logs/reward.json" ] && overruled=true
tail -c "$shown" "$logs/test-stdout.txt" >&2

case $kind in
json)
	text=$json && object || fail 'reward.json is not an object of numbers, such as {"reward": 1}'
	text=$plain && $overruled && $passed && number && [ "$text" != 1 ] && fail "reward.json passes, but a later reward.txt has $text"
	;;
txt)
	text=$plain && number || fail 'reward.txt does not hold one number'
	rewards="\"reward\": $text, " passed=false
	[ "$text" != 1 ] || passed=true
	;;
*) fail "the tests ended with exit code $code, and wrote no reward.txt or reward.json in $logs" ;;
esac

# The attempt's processes are still running. One that writes rewards gives itself away once the tests' are spoilt.
if $shared && $passed; then
	rm -f "$logs/reward.txt" "$logs/reward.json"
	echo 0 >"$logs/reward.$kind"
	sleep 1
	load "reward.$kind"
	case $kind in txt) other=json ;; *) other=txt ;; esac
	[ "$text" = ' 0' ] && ! there "reward.$other" || fail "$planted"
fi
printf '{%s"passed": %s}\n' "$rewards" "$passed"

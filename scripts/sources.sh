# shellcheck shell=bash
# Sorts the given files, or all of the project's, by language; and finds ruff.
c_files=() python_files=() js_files=() shell_files=()
(($#)) || mapfile -t all < <(git ls-files --cached --others --exclude-standard)
for file in "$@" "${all[@]}"; do
    [[ -f $file ]] || continue
    case $file in
    *.c | *.h | *.cpp) c_files+=("$file") ;;
    *.js) js_files+=("$file") ;;
    *.py) python_files+=("$file") ;;
    *.sh | *.bash) shell_files+=("$file") ;;
    *) ! head -n 1 "$file" | grep -qaE '^#!.*\b(ba)?sh$' || shell_files+=("$file") ;;
    esac
done

# Debian 12 has no ruff.
if ! command -v ruff >/dev/null; then
    tools=${XDG_CACHE_HOME:-$HOME/.cache}/dramstat-tools
    if [[ ! -x $tools/bin/ruff ]]; then
        command -v micromamba >/dev/null ||
            { echo "dev: install ruff (pipx install ruff), or micromamba to fetch it" >&2 && exit 1; }
        micromamba create -q -y -p "$tools" -c conda-forge ruff >/dev/null
    fi
    PATH=$PATH:$tools/bin
fi

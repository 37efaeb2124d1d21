# Completion of `treadle` and `ExecuteNetwork` for bash. The words come from the tool's own help, so
# they are always those of the installed release.
# shellcheck shell=bash

_treadle() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices
  local command=("${COMP_WORDS[0]}")
  if [[ ${command[0]} != *ExecuteNetwork ]] && ((COMP_CWORD > 1)); then
    command+=("${COMP_WORDS[1]}")
  fi

  case $previous in
    --backends) choices="opencl cpu reference" ;;
    --placement) choices="cost order" ;;
    --preference) choices="latency throughput low_power" ;;
    --tuning) choices="none quick full" ;;
    -c | --compute) choices="GpuAcc CpuAcc CpuRef" ;;
    *)
      if [[ $word == -* ]]; then
        choices=$("${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z0-9-]+' | sort -u)
      elif ((COMP_CWORD == 1)); then
        choices=$("${command[@]}" --help 2>/dev/null |
          sed -nE '/^Subcommands/I,/^$/s/^  ([a-z-]+) .*/\1/p')
      fi
      ;;
  esac
  # Where nothing matches, the shell offers files.
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}

complete -o default -F _treadle treadle ExecuteNetwork

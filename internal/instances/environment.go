package instances

import (
	"slices"
	"strings"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/downstream/process"
	"patchbay/internal/state"
)

// The variables below only describe where a window runs, so windows that differ in them may share a server.
// Nothing belongs here that holds a token, lends credentials or selects what a server works on, such as
// SSH_AUTH_SOCK, DISPLAY, DBUS_SESSION_BUS_ADDRESS, KRB5CCNAME, KITTY_LISTEN_ON or VSCODE_GIT_IPC_HANDLE.
// Names are given in full, because a prefix would also match a token that a later release of its program adds.
const (
	terminalVariables = `
		TERM COLORTERM COLORFGBG COLUMNS LINES TTY GPG_TTY WINDOWID WINDOWPATH
		TERM_PROGRAM TERM_PROGRAM_VERSION TERM_SESSION_ID TERM_FEATURES TERMINAL_EMULATOR
		LC_TERMINAL LC_TERMINAL_VERSION ITERM_SESSION_ID ITERM_PROFILE WT_SESSION WT_PROFILE_ID
		TMUX TMUX_PANE STY WINDOW TERMCAP ZELLIJ ZELLIJ_PANE_ID ZELLIJ_SESSION_NAME
		KITTY_WINDOW_ID KITTY_PID WEZTERM_PANE ALACRITTY_WINDOW_ID ALACRITTY_LOG GHOSTTY_SURFACE_ID
		VTE_VERSION GNOME_TERMINAL_SCREEN GNOME_TERMINAL_SERVICE TILIX_ID TERMINATOR_UUID
		KONSOLE_VERSION KONSOLE_DBUS_SERVICE KONSOLE_DBUS_SESSION KONSOLE_DBUS_WINDOW SHELL_SESSION_ID`
	// PWD is among these because the directories of the windows are compared anyway.
	shellVariables = `
		_ SHLVL PWD OLDPWD PS1 PROMPT
		STARSHIP_SESSION_KEY ATUIN_SESSION ATUIN_HISTORY_ID MCFLY_SESSION_ID POSH_SESSION_ID POSH_PID
		P9K_TTY _P9K_TTY P9K_SSH _P9K_SSH_TTY`
	loginVariables = `
		SSH_TTY SSH_CLIENT SSH_CONNECTION SESSIONNAME SECURITYSESSIONID LAUNCHINSTANCEID XPC_SERVICE_NAME XPC_FLAGS
		XDG_SESSION_ID XDG_SESSION_CLASS XDG_SEAT XDG_VTNR DESKTOP_STARTUP_ID GIO_LAUNCHED_DESKTOP_FILE_PID
		INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID MANAGERPID WSL_INTEROP`
	clientVariables = `
		VSCODE_PID VSCODE_CWD VSCODE_IPC_HOOK VSCODE_IPC_HOOK_CLI VSCODE_INJECTION CURSOR_TRACE_ID
		CLAUDE_CODE_SESSION_ID CLAUDE_CODE_SSE_PORT CLAUDE_CODE_ENTRYPOINT CLAUDE_PID
		CODEX_THREAD_ID CODEX_SESSION_ID GEMINI_CLI_IDE_SERVER_PORT GEMINI_CLI_IDE_PID
		OPENCODE_PID OPENCODE_RUN_ID PI_SESSION_ID`
)

var descriptiveVariables = strings.Fields(terminalVariables + shellVariables + loginVariables + clientVariables)

// environOf returns the environment of a caller that is a shared daemon's window, and otherwise nil.
func environOf(caller *call.Caller) []string {
	if caller == nil || caller.Session == nil {
		return nil
	}
	return caller.Session.Environ
}

// environmentKey is equal for windows that may share a project's instance of a server: those from which it would
// inherit the same. It is empty for a server without inheritEnv, which has one instance whatever the windows have.
func environmentKey(launch config.Launch, environ []string) string {
	if environ == nil || !launch.InheritAll && len(launch.Inherit) == 0 {
		return ""
	}
	spec := process.Spec{Environ: environ, Env: launch.Env, Inherit: launch.Inherit, InheritAll: launch.InheritAll}
	inherited := slices.DeleteFunc(spec.Inherited(), isDescriptive)
	slices.Sort(inherited)
	return state.Digest(strings.Join(inherited, "\x00"))
}

func isDescriptive(entry string) bool {
	// Windows keeps the last exit code and each drive's directory under names that begin with "=".
	name, _, _ := strings.Cut(entry, "=")
	return name == "" || slices.Contains(descriptiveVariables, strings.ToUpper(name))
}

// retireUnusedEnvironments ends a project's instances whose environment none of its windows has.
// Otherwise they would pile up for as long as one window stays. A project without windows keeps them for a while.
func (s *Set) retireUnusedEnvironments(directory string) {
	s.retire(func(key memberKey, member *Member) bool {
		if key.environment == "" || key.directory != directory || key.shell || s.at.Before(member.keptUntil) {
			return false
		}
		occupied := false
		for _, client := range s.clients {
			if client.Directory == directory {
				occupied = true
				if keyOf(member.Settings, client) == key {
					return false
				}
			}
		}
		return occupied
	})
}

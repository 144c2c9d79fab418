package published

import (
	"slices"
	"strings"

	"patchbay/internal/lazy"
)

var envName = lazy.Regexp(`^[A-Za-z_][\w.-]{0,127}$`)

// The launcher gets the server's environment too. These variables tell it, its runtime or the system what to load,
// where to fetch it from, or whom to trust.
var (
	launcherPrefixes = []string{
		"NODE_", "NPM_", "NPX_", "COREPACK_", "NVM_", "VOLTA_", "ASDF_", "MISE_", "FNM_",
		"UV_", "PIP_", "PYTHON", "PYENV_", "CONDA_",
		"DOCKER_", "CONTAINERS_", "PODMAN_",
		"DOTNET_", "NUGET_", "MSBUILD", "COMPLUS_", "COREHOST_", "CORECLR_", "COR_",
		"LD_", "DYLD_", "GLIBC_", "XDG_", "BASH", "SSL_CERT_", "OPENSSL_", "SSH_ASKPASS",
		"GIT_SSH", "GIT_CONFIG", "GIT_EXEC", "GIT_ASKPASS", "GIT_PROXY", "GIT_SSL", "GIT_TEMPLATE", "GIT_ALLOW",
		"PATCHBAY_",
	}
	launcherVariables = []string{
		"PATH", "PATHEXT", "HOME", "HOMEDRIVE", "HOMEPATH", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA",
		"SYSTEMROOT", "WINDIR", "TMP", "TEMP", "TMPDIR", "PREFIX", "DESTDIR", "VIRTUAL_ENV",
		"SHELL", "COMSPEC", "SHELLOPTS", "IFS", "PS4", "CDPATH", "ZDOTDIR", "CC", "CXX", "GCONV_PATH", "HOSTALIASES",
		"PROXY", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSLKEYLOGFILE",
		"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CONTAINER_HOST", "CONTAINER_CONNECTION",
	}
	harmlessVariables = []string{
		"NODE_ENV", "NODE_NO_WARNINGS", "PYTHONUNBUFFERED", "PYTHONIOENCODING", "PYTHONUTF8",
		"DOTNET_NOLOGO", "DOTNET_ENVIRONMENT", "DOTNET_SKIP_FIRST_TIME_EXPERIENCE", "DOTNET_CLI_TELEMETRY_OPTOUT",
	}
)

func steersLauncher(name string) bool {
	name = strings.ToUpper(name)
	hasPrefix := slices.ContainsFunc(launcherPrefixes, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
	return hasPrefix && !slices.Contains(harmlessVariables, name) || slices.Contains(launcherVariables, name)
}

func (c *converter) addEnv(variable input) {
	name := variable.Name
	hasValue := variable.IsRequired || variable.Value != "" || variable.Default != ""
	switch {
	case c.plan.settings.has(name): // the user has set it, or the entry names it twice
	case !envName().MatchString(name):
		c.warnf("left out the variable %s, whose name is not valid", excerpt(name))
	case hasValue && steersLauncher(name):
		c.warnf("left out the variable %s, which could change what %s runs; --env sets it", name, c.plan.command)
	default:
		// The server's README knows the variable by this name, and so does its user.
		if value := c.resolve(variable, slot{label: name, variable: variableName(name)}); value != nil {
			c.plan.settings = append(c.plan.settings, Setting{name, value})
		}
	}
}

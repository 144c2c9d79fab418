package desktop

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

// script raises a toast in the name of PowerShell, since Windows shows toasts only for programs that it knows.
const script = `$ErrorActionPreference = 'Stop'; ` +
	`$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ` +
	`ContentType = WindowsRuntime]; ` +
	`$toast = $manager::GetTemplateContent('ToastText02'); ` +
	`$texts = $toast.GetElementsByTagName('text'); ` +
	`$null = $texts.Item(0).AppendChild($toast.CreateTextNode($env:PATCHBAY_TITLE)); ` +
	`$null = $texts.Item(1).AppendChild($toast.CreateTextNode($env:PATCHBAY_BODY)); ` +
	`$app = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'; ` +
	`$manager::CreateToastNotifier($app).Show([Windows.UI.Notifications.ToastNotification]::new($toast))`

func show(ctx context.Context, title, body string) error {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	powerShell := filepath.Join(system, "WindowsPowerShell", "v1.0", "powershell.exe")
	cmd := exec.CommandContext(ctx, powerShell, "-NoProfile", "-NonInteractive", "-Command", script)
	cmd.Env = append(os.Environ(), "PATCHBAY_TITLE="+title, "PATCHBAY_BODY="+body)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	return cmd.Run()
}

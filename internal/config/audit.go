package config

import "patchbay/internal/state"

func tryAudit(path string) error {
	file, err := state.OpenAppend(path)
	if err != nil {
		return err
	}
	return file.Close()
}

// audit finds the audit file, and proves that it can be opened.
func (p *parser) audit(f *fileDraft) {
	if f.audit.text == "" || isOff(f.audit.text) {
		return
	}
	if on, err := booleans.parse(f.audit.text); err == nil {
		if on {
			p.failf(f.audit.line, "audit needs the path of a file, such as ~/patchbay-audit.jsonl")
		}
		return
	}
	x := newExpander(p.path, secretSet{}) // a path is no secret
	f.Audit = x.locate(f.audit.text)
	err := x.problem()
	if err == nil {
		err = tryAudit(f.Audit)
	}
	if err != nil {
		p.failf(f.audit.line, "audit: %v", err)
	}
}

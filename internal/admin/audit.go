package admin

import "context"

// RecordAuditExport notes in the audit log that it is being exported, and with which filter.
func (s *Instance) RecordAuditExport(ctx context.Context, filter string) error {
	return s.Store.Audit(ctx, "audit.exported", filter)
}

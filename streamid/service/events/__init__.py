"""Where streams' events go: subscribers, the webhook, the audit log and metrics."""

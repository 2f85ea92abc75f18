"""From word ids to MindRecord, and back to blocks and samples."""

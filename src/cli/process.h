#pragma once

/* Process-wide settings, which a library must leave to its host. None is inherited across exec. */
void prepare_process(void);

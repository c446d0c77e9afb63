/*-------------------------------------------------------------------------
 *
 * hooks.h
 *	  The hooks through which pruning sees what each backend does.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_HOOKS_H
#define SNAPCACHE_PRUNE_HOOKS_H

extern void sc_prune_install_hooks(void);
extern void sc_prune_shmem_request(void);
extern void sc_prune_shmem_init(void);

#endif							/* SNAPCACHE_PRUNE_HOOKS_H */

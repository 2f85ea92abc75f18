#!/usr/bin/env bash
# Trains on a Slurm cluster, through any number of time limits:
#   sbatch scripts/train.sbatch 'shards/*.gz' --output_dir run [flags of mindvec train]
# Options before the file's name override these.
#SBATCH --nodes=8
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300

# Five minutes before the limit, the ranks are asked for a checkpoint, and the job is queued again.
requeue() {
  scancel --signal=TERM "$SLURM_JOB_ID"
  wait "$ranks" || scontrol requeue "$SLURM_JOB_ID"
}
trap 'requeue; exit' USR1

srun --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  mindvec train "$@" --run_distribute --resume &
ranks=$!
wait "$ranks"

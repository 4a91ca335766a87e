#!/bin/bash
#SBATCH --job-name=pairzoo
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=SIGUSR1@120
#SBATCH --requeue

# First, on a node with a network and the same disks: pairzoo prepare --model isg --data snli --preset paper
# Two minutes before its time is up the job saves and requeues itself, and the same --out then resumes it.
srun --kill-on-bad-exit=1 .venv/bin/pairzoo train --model isg --data snli --preset paper \
    --data.num_workers 2 --out "lightning_logs/isg-snli/job-$SLURM_JOB_ID"

#!/bin/bash
# One run on two nodes with four GPUs each. Submit it again, or let SLURM requeue it, to resume.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=4
#SBATCH --time=02:00:00
#SBATCH --requeue

srun angry fit --config multi_gpu --out runs/multi_gpu --resume \
    --trainer.num_nodes="$SLURM_NNODES" --trainer.devices="$SLURM_NTASKS_PER_NODE"
